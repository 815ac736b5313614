#pragma once

#include <absl/time/time.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "common/loop/task.h"

namespace samerig::loop {

// One thread that runs tasks in the order they were posted. Each turn runs all
// the queued tasks, so that under load they share one call of `end_of_turn`.
class EventLoop {
 public:
  ~EventLoop() { Stop(); }

  // `end_of_turn` runs after each turn, and returns how long the loop may
  // sleep. After that long, another turn runs even if there is no task.
  void Start(std::function<absl::Duration()> end_of_turn);

  // Thread-safe. A task must not block. After Stop, drops the task and returns
  // false.
  bool Post(Task task);
  // Posts `task` and waits for it. Do not call it from the loop's own thread.
  bool Run(const Task& task);

  // Runs what was posted before it, and ends the thread.
  void Stop();

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Task> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace samerig::loop
