#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <mutex>

#include "common/base/file.h"

namespace samerig {

// Lets the main thread wait for SIGTERM, SIGINT and SIGHUP. Construct it before
// any other thread starts, since it blocks those signals.
class Signals {
 public:
  enum class Event { kTimeout, kHangUp, kStop };

  // Wait also returns kStop when the other end of `exit_with_fd` closes. Pass
  // -1 for none.
  explicit Signals(int exit_with_fd);

  Event Wait(absl::Duration timeout);

  // Makes Wait return kStop, and keeps the first `reason` for failure().
  // Thread-safe.
  void Fail(const absl::Status& reason);
  absl::Status failure();

 private:
  const int exit_with_fd_;
  Fd signals_;
  std::mutex mutex_;
  absl::Status failure_;
};

}  // namespace samerig
