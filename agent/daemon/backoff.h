#pragma once

#include <absl/time/time.h>

#include <algorithm>

#include "common/base/ids.h"

namespace samerig::agentd {

// Pauses that grow to a few seconds, with jitter, so that a whole lab comes
// back promptly after a restart but not in the same instant.
class Backoff {
 public:
  absl::Duration Next() {
    ceiling_ = std::min(ceiling_ * 2, absl::Seconds(4));
    return ceiling_ * (0.25 + static_cast<double>(RandomSeed() % 750) / 1000);
  }

 private:
  absl::Duration ceiling_ = absl::Milliseconds(100);
};

}  // namespace samerig::agentd
