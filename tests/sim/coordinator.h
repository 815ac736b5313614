// The real Lab inside a simulated server. Commits take time, and no reply is
// sent before its commit is stored.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "coordinator/service/state/lab.h"
#include "tests/sim/checker.h"
#include "tests/sim/stream.h"

namespace samerig::sim {

class Coordinator {
 public:
  // Takes the Lab and the time, and returns what to do after the commit.
  using Call = std::function<std::function<void()>(state::Lab&, Now)>;

  Coordinator(World& world, const state::LabOptions& options)
      : world_(world), options_(options), checker_(world, store_) {}

  void Start();
  // A commit in progress may or may not land.
  void Crash();
  void Pause(absl::Duration time);
  void StepWallClock(absl::Duration step) { wall_offset_ += step; }
  bool up() const { return lab_ != nullptr; }

  // Runs `call` on the Lab. The call is dropped if the coordinator is down, or
  // crashes first.
  void Run(const Call& call);

  // Called when a request, or the agent's hang-up, reaches the coordinator.
  void Receive(const std::shared_ptr<Stream>& stream,
               v1::SessionRequest request);
  void HangUp(const std::shared_ptr<Stream>& stream);

  const state::MemoryStore& store() const { return store_; }
  Checker& checker() { return checker_; }
  // Sees each request first, and may change it.
  std::function<void(v1::SessionRequest&)> shim;

 private:
  struct Pending {
    state::Effects effects;
    std::function<void()> reply;
  };

  Now Clock() const;
  void Tick(uint64_t generation);
  void Commit(const state::Changes& changes);
  void Send(const std::vector<state::AgentMessage>& messages);
  void DrainPending();
  void Close(state::SessionId session, const absl::Status& status);

  World& world_;
  const state::LabOptions options_;
  state::MemoryStore store_;
  Checker checker_;
  std::unique_ptr<state::Lab> lab_;
  // Rises with each start and each crash, so that an action scheduled before
  // one can tell that it is stale.
  uint64_t generation_ = 0;
  absl::Duration steady_offset_;
  absl::Duration wall_offset_;
  bool paused_ = false;
  std::vector<Call> backlog_;
  std::deque<Pending> pending_;
  bool committing_ = false;
  std::map<state::SessionId, std::shared_ptr<Stream>> streams_;
  state::SessionId last_session_ = 0;
};

}  // namespace samerig::sim
