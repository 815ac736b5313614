// The dashboard: its files, its forms and its API. docs/dashboard.md lists
// them.
#pragma once

#include "coordinator/web/authenticator.h"
#include "coordinator/web/http/http.h"
#include "coordinator/web/source.h"

namespace samerig::web {

struct SiteOptions {
  // The admin lets anyone read the pages, with no token.
  bool open = false;
  // It is served over TLS.
  bool secure = false;
};

// Decides how a request is treated. Apart from the sign-in form, only a request
// with the right role has its body read or gets a trusted worker thread.
http::Admission AdmitToPages(Authenticator& authenticator,
                             const SiteOptions& options,
                             const http::Request& request);

// Thread-safe. It changes the lab only by Authenticator::Accept.
http::Response ServePages(Source& source, Authenticator& authenticator,
                          const SiteOptions& options,
                          const http::Request& request);

}  // namespace samerig::web
