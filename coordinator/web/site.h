#pragma once

#include <atomic>

#include "coordinator/web/http/http.h"
#include "coordinator/web/lab_view.h"
#include "coordinator/web/pages.h"

namespace samerig::web {

// All that the coordinator serves on `--http`. Thread-safe.
class Site {
 public:
  explicit Site(const SiteOptions& options) : options_(options) {}

  // Until this is called, the site reports a standby, which is alive but not
  // ready. `lab` must outlive every later call.
  void Lead(LabView& lab) { lab_ = &lab; }

  http::Admission Admit(const http::Request& request);
  http::Response Serve(const http::Request& request);

 private:
  const SiteOptions options_;
  std::atomic<LabView*> lab_ = nullptr;
};

}  // namespace samerig::web
