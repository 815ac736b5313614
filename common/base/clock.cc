#include "common/base/clock.h"

#include <absl/time/clock.h>

#include <chrono>

namespace samerig {

Now ReadClock() {
  return {absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch()),
          absl::ToUnixMillis(absl::Now())};
}

}  // namespace samerig
