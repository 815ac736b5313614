#pragma once

#include <string>

#include "coordinator/web/authenticator.h"
#include "coordinator/web/source.h"

namespace samerig::web {

// All that the `--http` server needs from the leading coordinator.
class LabView : public Source, public Authenticator {
 public:
  // OK unless the store is failing. It does not block.
  virtual absl::Status Health() = 0;
  // In Prometheus's text format.
  virtual std::string Metrics() = 0;
};

}  // namespace samerig::web
