#pragma once

#include <absl/status/statusor.h>

#include "common/base/file.h"

namespace samerig::isolation {

// A port that no other view gets, of this agent or of another on the host.
class Port {
 public:
  // Returns the same port as last time, unless something else has taken it
  // since.
  absl::StatusOr<int> Take();

 private:
  int number_ = 0;
  // A socket named after the port, which the kernel frees when the agent ends.
  Fd claim_;
};

}  // namespace samerig::isolation
