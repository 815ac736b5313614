#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/daemon/machine_watch.h"

namespace samerig::rpc {
class Connection;
}  // namespace samerig::rpc

namespace samerig::agentd {

// Runs each attempt on a thread of its own, which then waits for another.
class Workers : public core::Executor {
 public:
  struct Parts {
    devices::Machine& machine;
    measure::Runner& runner;
    cache::TreeCache& cache;
    MachineWatch& watch;
    rpc::Connection& lab;
  };

  explicit Workers(Parts parts) : parts_(parts) {}
  // Call it before the first Start.
  void ReportTo(SharedAgent& agent) { agent_ = &agent; }
  // Stops every attempt, and returns once their processes are gone.
  void Join();

  void Start(const v1::Assignment& assignment) override;
  void Stop(const v1::AttemptId& id) override;
  void Resume(uint64_t count) override { parts_.watch.Resume(count); }

 private:
  struct Worker {
    // Absent while the worker is free.
    std::optional<v1::Assignment> assignment;
    std::stop_source stop;
    std::condition_variable_any assigned;
    std::jthread thread;
  };

  void Work(Worker& worker, const std::stop_token& dismissed);
  void Run(const v1::Assignment& assignment, const std::stop_token& stop);

  const Parts parts_;
  SharedAgent* agent_ = nullptr;
  std::mutex mutex_;
  std::list<Worker> workers_;
};

}  // namespace samerig::agentd
