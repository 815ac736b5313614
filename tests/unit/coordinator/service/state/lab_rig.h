// A Lab with a clock, a store and scripted agents, so that a scenario fits on
// one screen. Messages are written in the text format of their protos.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "coordinator/service/state/lab.h"
#include "tests/support/state/memory_store.h"
#include "tests/support/testing.h"

namespace samerig::state {

inline constexpr char kNeedsGpu[] = "needs { key: 'gpu.vendor' any_of: '*' }";
inline constexpr char kUnchanged[] =
    "results { gates: true verdict: VERDICT_UNCHANGED }";

// One GPU, as text for a MachineInfo. `more` holds further Device fields.
std::string Gpu(const std::string& id, const std::string& model = "A100",
                const std::string& more = "");
// `count` jobs on target `t`, as text for a BatchSpec. They are named `name`,
// with a number if there are several. `more` holds further JobSpec fields.
std::string JobsNamed(const std::string& name, int count = 1,
                      const std::string& more = "");

class LabRig {
 public:
  struct Agent {
    SessionId session = 0;
    uint64_t sequence = 0;
    v1::Hello hello;
    v1::MachineInfo info;
    // The attempts that the Lab last told the agent to hold, with their
    // assignments.
    std::vector<v1::DesiredAttempt> held;
    v1::SessionResponse last;
    int responses = 0;
    absl::Status closed;
    // Whether the agent is connected, and sends heartbeats as time passes.
    bool alive = true;
    absl::Duration ends = absl::InfiniteDuration();
  };

  explicit LabRig(const LabOptions& options = {});

  // Connects a new agent, whose machine has `info` and a `cpu` device. The
  // machine's name is `key` up to any `#`, and the agent's instance id is the
  // whole key. `more` holds further fields of the first SessionRequest.
  void Join(const std::string& key, const std::string& info = "",
            const std::string& more = "");
  // Connects the agent on a new session. It still holds its attempts.
  void Reconnect(const std::string& key, const std::string& more = "");
  void Kill(const std::string& key);
  // Sends a request that lists the agent's attempts. `more` holds further
  // SessionRequest fields.
  void Report(const std::string& key, const std::string& more = "");
  // Sends an AttemptEvent of the attempt that the agent has held longest.
  void Send(const std::string& key, const std::string& event);
  void Finish(const std::string& key, const std::string& outcome = kUnchanged);

  uint64_t Submit(const std::string& spec, const std::string& owner = "ci");
  // Lets `time` pass a second at a time, with heartbeats and the Lab's ticks.
  void PassTime(absl::Duration time);
  // Moves the steady clock with no tick, as if the coordinator were suspended.
  void JumpSteadyClock(absl::Duration time) { now_.steady += time; }
  // Moves both clocks at once, with no heartbeats, and then ticks the Lab.
  void JumpAndTick(absl::Duration time);
  // Restarts the coordinator from `store`. No agent is connected afterwards.
  void Restart();
  // Commits and delivers the effects.
  void Settle();

  // The names of the jobs that the agent holds, joined by spaces.
  std::string Running(const std::string& key) const;
  // Why the batch's jobs wait: a line for each summary and for each machine.
  std::string Why(uint64_t batch) const;
  const v1::Batch& batch(uint64_t id) const {
    return store.batches.at(id).batch;
  }
  const v1::Job& job(uint64_t id) const { return store.jobs.at(id).job; }
  v1::Machine::State StateOf(const std::string& name) const;
  Lab& lab() { return *lab_; }
  Now now() const { return now_; }

  std::map<std::string, Agent> agents;
  MemoryStore store;
  int commits = 0;
  std::vector<Quarantine> quarantines;
  v1::SubmitResponse submitted;

 private:
  v1::SessionRequest RequestOf(Agent& agent, const std::string& more) const;
  void Deliver(Agent& agent, const v1::SessionResponse& response);

  LabOptions options_;
  Now now_ = {absl::Hours(1), 1'700'000'000'000};
  std::unique_ptr<Lab> lab_;
  SessionId last_session_ = 0;
};

}  // namespace samerig::state
