#include "coordinator/service/engine/engine.h"

#include <absl/strings/str_cat.h>

#include "common/base/ids.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/history/commit.h"

namespace samerig::engine {
namespace {

constexpr absl::Duration kWakeWatchersEvery = absl::Milliseconds(100);
constexpr absl::Duration kLongestWatch = absl::Seconds(2);
constexpr int kMaxDenialsAMinute = 60;
constexpr size_t kMaxDetailBytes = 1000;

absl::Status Stopping() {
  return absl::UnavailableError("the coordinator is stopping");
}

bool IsEmpty(const store::Writes& writes) {
  return writes.changes.empty() && writes.tokens.empty() &&
         writes.removed_tokens.empty() && writes.audit.empty() &&
         writes.events.empty();
}

v1::LabEvent EventOf(const state::Quarantine& quarantine) {
  v1::LabEvent event;
  event.set_kind(v1::LabEvent::KIND_QUARANTINE);
  event.set_time_ms(ReadClock().unix_ms);
  event.set_machine(quarantine.machine);
  event.set_device(quarantine.device);
  event.add_reasons(quarantine.reason);
  return event;
}

// An open regression can change a batch's outcome, so the effects take the
// outcomes that history returns.
absl::Status CommitAll(store::Store& store, const store::Writes& writes,
                       state::Effects& effects) {
  ASSIGN_OR_RETURN(const auto outcomes, history::Commit(store, writes));
  for (v1::Batch& batch : effects.ended_batches) {
    batch.set_outcome(outcomes.at(batch.id()));
  }
  return absl::OkStatus();
}

}  // namespace

Engine::Engine(const state::LabOptions& options, state::Snapshot snapshot,
               store::Store& store, access::Keyring& keyring,
               std::function<void(const absl::Status&)> on_fatal)
    : store_(store),
      keyring_(keyring),
      lab_(options, std::move(snapshot), RandomSeed(), ReadClock()),
      committer_(
          {.keep_alive = [this] { return store_.KeepLead(); },
           .on_health = [this](const auto& status) { SetHealth(status); },
           .on_fatal = std::move(on_fatal),
           .idle_interval = absl::Milliseconds(500)}) {}

void Engine::Listen(Listener listener) {
  listeners_.push_back(std::move(listener));
}

void Engine::Start() {
  loop_.Start([this] { return EndTurn(); });
}

void Engine::Stop() {
  loop_.Stop();
  committer_.Stop();
  FailWaiters(Stopping());
  watchers_.clear();
}

void Engine::Post(Event event) {
  loop_.Post([this, event = std::move(event)] { event(lab_, ReadClock()); });
}

absl::Status Engine::Read(Step step) {
  absl::Status status = Stopping();
  loop_.Run([&] { status = step(lab_, ReadClock()); });
  return status;
}

absl::Status Engine::Commit(Step step) {
  const auto waiter = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> committed = waiter->get_future();
  RETURN_IF_ERROR(Read([&](state::Lab& lab, Now now) {
    RETURN_IF_ERROR(Health());
    RETURN_IF_ERROR(step(lab, now));
    waiting_for_next_commit_.push_back(waiter);
    return absl::OkStatus();
  }));
  return committed.get();
}

void Engine::Audit(const access::Caller& caller, const std::string& action,
                   const std::string& detail, bool denied) {
  const Now now = ReadClock();
  v1::AuditEntry entry;
  entry.set_time_ms(now.unix_ms);
  entry.set_actor(caller.token.name());
  entry.set_action(action);
  entry.set_detail(Printable(detail.substr(0, kMaxDetailBytes)));
  entry.set_peer(Printable(caller.peer));
  entry.set_denied(denied);
  {
    const std::scoped_lock lock(mutex_);
    if (now.steady - denials_since_ > absl::Minutes(1)) {
      denials_since_ = now.steady;
      denials_ = 0;
    }
    if (denied && ++denials_ > kMaxDenialsAMinute) return;
    audit_.push_back(std::move(entry));
  }
  loop_.Post([] {});
}

void Engine::AwaitChange(uint64_t batch, loop::Task task) {
  Post([this, batch, task = std::move(task)](state::Lab& lab, Now now) {
    if (!lab.Progress(batch, now)) return task();
    watchers_.emplace(batch, BatchWatcher{now.steady, task});
  });
}

absl::Status Engine::Health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

absl::Duration Engine::EndTurn() {
  const Now now = ReadClock();
  if (now.steady >= lab_.NextDeadline()) lab_.Tick(now);
  AnswerHeartbeats();
  if (!committing_) BeginCommit();
  if (now.steady >= next_wake_) WakeWatchers(now.steady);
  const absl::Duration deadline =
      watchers_.empty() ? lab_.NextDeadline()
                        : std::min(lab_.NextDeadline(), next_wake_);
  return deadline - now.steady;
}

void Engine::AnswerHeartbeats() {
  state::Effects answers;
  answers.messages = lab_.TakeRepeatedAnswers(committing_ ? 1 : 0);
  if (answers.messages.empty()) return;
  for (const Listener& listener : listeners_) listener(answers);
}

void Engine::BeginCommit() {
  const auto effects = std::make_shared<state::Effects>(lab_.TakeEffects());
  const auto writes = std::make_shared<store::Writes>();
  writes->changes = std::exchange(effects->changes, {});
  for (const state::Quarantine& quarantine : effects->quarantines) {
    writes->events.push_back(EventOf(quarantine));
  }
  keyring_.TakeChanges(*writes);
  {
    const std::scoped_lock lock(mutex_);
    writes->audit.swap(audit_);
  }
  waiting_for_this_commit_.swap(waiting_for_next_commit_);
  if (IsEmpty(*writes)) return Release(*effects);
  committing_ = true;
  committer_.Commit(
      [this, writes, effects] { return CommitAll(store_, *writes, *effects); },
      [this, effects] {
        loop_.Post([this, effects] {
          committing_ = false;
          Release(*effects);
        });
      });
}

void Engine::Release(state::Effects& effects) {
  for (const Listener& listener : listeners_) listener(effects);
  for (const Waiter& waiter : std::exchange(waiting_for_this_commit_, {})) {
    waiter->set_value(absl::OkStatus());
  }
  changed_batches_.insert(effects.changed_batches.begin(),
                          effects.changed_batches.end());
  for (const v1::Batch& batch : effects.ended_batches) {
    while (auto watcher = watchers_.extract(batch.id())) {
      watcher.mapped().task();
    }
  }
  for (const std::string& notice : effects.notices) LogInfo("%s", notice);
}

void Engine::WakeWatchers(absl::Duration now) {
  next_wake_ = now + kWakeWatchersEvery;
  std::erase_if(watchers_, [&](const auto& entry) {
    const auto& [batch, watcher] = entry;
    const bool due = changed_batches_.contains(batch) ||
                     now - watcher.since >= kLongestWatch;
    if (due) watcher.task();
    return due;
  });
  changed_batches_.clear();
}

void Engine::SetHealth(const absl::Status& status) {
  absl::Status health;
  if (!status.ok()) {
    health = absl::UnavailableError(absl::StrCat(
        "the coordinator cannot write to its store (", status.message(),
        "); it keeps trying, and acknowledges nothing until it can"));
  }
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(health_, health) == health) return;
  }
  if (health.ok()) return LogInfo("the store works again");
  LogError("%s", health.message());
  loop_.Post([this, health] { FailWaiters(health); });
}

void Engine::FailWaiters(const absl::Status& status) {
  for (auto* waiters : {&waiting_for_this_commit_, &waiting_for_next_commit_}) {
    for (const Waiter& waiter : *waiters) waiter->set_value(status);
    waiters->clear();
  }
}

}  // namespace samerig::engine
