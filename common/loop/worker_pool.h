#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "common/loop/task.h"

namespace samerig::loop {

// Threads for work that may block. They start as they are needed, and take
// tasks in the order they were posted.
class WorkerPool {
 public:
  explicit WorkerPool(size_t max_threads) : max_threads_(max_threads) {}
  ~WorkerPool() { Stop(); }

  // Thread-safe. A task that is posted after Stop is dropped.
  void Post(Task task);

  // Waits for the tasks that are running, and drops the rest.
  void Stop();

 private:
  void Work();

  const size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace samerig::loop
