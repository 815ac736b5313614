#pragma once

#include <absl/time/time.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "agent/core/agent.h"

namespace samerig::agentd {

// The agent's core, as the daemon's threads share it.
class SharedAgent {
 public:
  SharedAgent(v1::Hello hello, core::Spool& spool, core::Executor& executor,
              std::vector<core::SpooledAttempt> recovered)
      : agent_(std::move(hello), spool, executor, std::move(recovered)) {}

  // Calls `change` with the core, and wakes whoever waits for what it did.
  template <typename Change>
  void Update(const Change& change) {
    {
      const std::scoped_lock lock(mutex_);
      const absl::Duration due = agent_.heartbeat_due();
      const bool was_idle = agent_.idle();
      change(agent_);
      NoteWork();
      if (!agent_.has_news() && agent_.heartbeat_due() == due &&
          agent_.idle() == was_idle) {
        return;
      }
    }
    changed_.notify_all();
  }

  // Blocks until there is a request to send. Returns nullopt if stopped.
  std::optional<v1::SessionRequest> AwaitRequest(const std::stop_token& stop);
  // Blocks until the coordinator has everything, or `limit` has passed.
  void AwaitIdle(absl::Duration limit);
  // How long the agent has held no attempt.
  absl::Duration IdleTime();

 private:
  void NoteWork();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  core::Agent agent_;
  std::optional<absl::Duration> idle_since_;
};

// Sleeps for `duration`. False if it was stopped.
bool Pause(absl::Duration duration, const std::stop_token& stop);

}  // namespace samerig::agentd
