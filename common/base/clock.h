#pragma once

#include <absl/time/time.h>

#include <cstdint>

namespace samerig {

// A moment on both clocks. Code that decides takes one as an argument.
struct Now {
  // Since an arbitrary start, and never stepping: for leases and deadlines.
  absl::Duration steady;
  // For display and history only.
  int64_t unix_ms = 0;
};

Now ReadClock();

}  // namespace samerig
