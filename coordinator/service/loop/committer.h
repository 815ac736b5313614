#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "coordinator/service/loop/event_loop.h"

namespace samerig::loop {

// The thread that waits for the disk, so that the event loop never does. It
// writes one commit at a time.
class Committer {
 public:
  using Write = std::function<absl::Status()>;

  // All three are called on the committer's thread.
  struct Options {
    // Called when there has been no commit for `idle_interval`.
    Write keep_alive;
    // Called with each failure, and with OK when the store works again.
    std::function<void(const absl::Status&)> on_health;
    // Called at most once, and nothing is written after it: the store returned
    // Aborted, or keeps failing with an error that waiting will not fix.
    std::function<void(const absl::Status&)> on_fatal;
    absl::Duration idle_interval = absl::Seconds(2);
    absl::Duration retry_interval = absl::Milliseconds(500);
  };

  explicit Committer(Options options);
  ~Committer() { Stop(); }

  // Repeats `write` until it gives OK, and then calls `done` on the committer's
  // thread. Unavailable and ResourceExhausted are waited out, for ever. Do not
  // call it again before `done`.
  void Commit(Write write, Task done);

  // Gives the pending commit one more try, and ends the thread.
  void Stop();

 private:
  void Work();
  // Passes the result of a try to the callbacks. False if the failure is fatal.
  bool ReportAttempt(const absl::Status& status);

  const Options options_;
  std::mutex mutex_;
  std::condition_variable wake_;
  Write write_;
  Task done_;
  bool stopping_ = false;
  // These two belong to the thread.
  bool failing_ = false;
  int hard_failures_ = 0;
  std::thread thread_;
};

}  // namespace samerig::loop
