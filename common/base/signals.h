#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <mutex>

#include "common/base/file.h"

namespace samerig {

// What the main thread waits for. Make it before any other thread starts, since
// it blocks the signals that it reads.
class Signals {
 public:
  enum class Event { kTimeout, kHangUp, kStop };

  // The closing of `exit_with_fd`, unless that is -1, is a kStop.
  explicit Signals(int exit_with_fd);

  Event Wait(absl::Duration timeout);

  // Thread-safe. Causes a kStop, and is kept as the reason for it.
  void Fail(const absl::Status& reason);
  absl::Status failure();

 private:
  const int exit_with_fd_;
  Fd signals_;
  std::mutex mutex_;
  absl::Status failure_;
};

}  // namespace samerig
