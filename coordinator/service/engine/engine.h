// Connects the Lab to the Store. One event loop owns the Lab, and no reply or
// message is sent before the changes behind it are on disk.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "coordinator/service/access/keyring.h"
#include "coordinator/service/loop/committer.h"
#include "coordinator/service/loop/event_loop.h"
#include "coordinator/service/state/lab.h"
#include "coordinator/service/store/store.h"

namespace samerig::engine {

// While one commit is being written, the Lab keeps taking events, and their
// changes all go into the next commit. A heartbeat that changes nothing is
// answered without waiting for a commit. Thread-safe.
class Engine {
 public:
  // These run on the loop, so they must not block or call Read or Commit.
  using Event = std::function<void(state::Lab&, Now)>;
  using Step = absl::FunctionRef<absl::Status(state::Lab&, Now)>;
  using Listener = std::function<void(state::Effects&)>;

  // `store` must already be the leader, and it and `keyring` must outlive the
  // Engine. `on_fatal` is called from another thread if this process must stop
  // serving.
  Engine(const state::LabOptions& options, state::Snapshot snapshot,
         store::Store& store, access::Keyring& keyring,
         std::function<void(const absl::Status&)> on_fatal);
  ~Engine() { Stop(); }

  // Call before Start. `listener` gets the effects of each commit once it is on
  // disk (without their `changes`), and the heartbeat answers that need no
  // commit.
  void Listen(Listener listener);
  void Start();
  // Finishes the commit in progress. Waiting calls and later ones return
  // Unavailable.
  void Stop();

  // Runs `event` soon.
  void Post(Event event);
  // Runs `step` and returns its status. What it sees may not be on disk yet.
  absl::Status Read(Step step);
  // As Read, for a function that returns a value.
  template <typename Function>
  auto Ask(Function function) {
    absl::StatusOr<std::invoke_result_t<Function, state::Lab&, Now>> answer;
    const absl::Status status = Read([&](state::Lab& lab, Now now) {
      answer = function(lab, now);
      return absl::OkStatus();
    });
    if (!status.ok()) answer = status;
    return answer;
  }
  // Runs `step`, which may change the Lab and the keyring. OK means that `step`
  // returned OK, and that everything it read or changed is on disk.
  //
  // Unavailable: the store is failing. If `step` had run by then, its changes
  // land once the store works again.
  absl::Status Commit(Step step);

  // Adds an entry to the audit log. When called from a Step, the entry is part
  // of that Step's commit. Denials past 60 a minute are dropped, so that
  // unauthenticated callers cannot fill the disk.
  void Audit(const access::Caller& caller, const std::string& action,
             const std::string& detail, bool denied = false);

  // Runs `task` on the loop: at once when `batch` has ended, within 0.1 s of
  // its changing, and within 2 s in any case.
  void AwaitChange(uint64_t batch, loop::Task task);

  // OK unless the last try at a commit failed.
  absl::Status Health() const;

 private:
  using Waiter = std::shared_ptr<std::promise<absl::Status>>;
  struct BatchWatcher {
    absl::Duration since;
    loop::Task task;
  };

  absl::Duration EndTurn();
  void AnswerHeartbeats();
  void BeginCommit();
  void Release(state::Effects& effects);
  void WakeWatchers(absl::Duration now);
  void SetHealth(const absl::Status& status);
  void FailWaiters(const absl::Status& status);

  store::Store& store_;
  access::Keyring& keyring_;
  std::vector<Listener> listeners_;

  // These belong to the loop.
  state::Lab lab_;
  bool committing_ = false;
  std::vector<Waiter> waiting_for_this_commit_;
  std::vector<Waiter> waiting_for_next_commit_;
  std::multimap<uint64_t, BatchWatcher> watchers_;
  std::set<uint64_t> changed_batches_;
  absl::Duration next_wake_;

  mutable std::mutex mutex_;
  absl::Status health_;
  std::vector<v1::AuditEntry> audit_;
  absl::Duration denials_since_;
  int denials_ = 0;

  loop::EventLoop loop_;
  loop::Committer committer_;
};

}  // namespace samerig::engine
