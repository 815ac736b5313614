#include "agent/core/agent.h"

#include <absl/strings/str_format.h>

#include <algorithm>

#include "common/base/canonical.h"
#include "common/base/log.h"
#include "common/base/status.h"

namespace samerig::core {
namespace {

// A backlog goes out in requests of about this size.
constexpr size_t kRequestBytes = size_t{1} << 20;

}  // namespace

std::string Describe(const v1::AttemptId& id) {
  return absl::StrFormat("job %d, attempt %d", id.job(), id.attempt());
}

bool SameAttempt(const v1::AttemptId& a, const v1::AttemptId& b) {
  return a.job() == b.job() && a.attempt() == b.attempt() &&
         a.seed() == b.seed();
}

Agent::Agent(v1::Hello hello, Spool& spool, Executor& executor,
             std::vector<SpooledAttempt> recovered)
    : hello_(std::move(hello)), spool_(spool), executor_(executor) {
  for (SpooledAttempt& spooled : recovered) {
    Attempt& attempt = attempts_.emplace_back();
    *attempt.assignment.mutable_id() = spooled.id;
    for (v1::AttemptEvent& event : spooled.events) {
      attempt.last_event = event.sequence();
      if (event.has_outcome()) attempt.phase = Attempt::Phase::kEnded;
      attempt.unacknowledged.push_back(std::move(event));
    }
    if (attempt.phase != Attempt::Phase::kEnded)
      EndAsLost(attempt, "restarted while the job ran");
  }
}

void Agent::SetMachine(v1::MachineInfo machine) {
  if (Canonical(machine) == Canonical(machine_)) return;
  machine_ = std::move(machine);
  machine_changed_ = has_news_ = true;
}

void Agent::SetCachedTrees(std::vector<std::string> digests) {
  if (digests == cached_) return;
  cached_ = std::move(digests);
  cached_changed_ = has_news_ = true;
}

void Agent::Connected() {
  connected_ = has_news_ = machine_changed_ = cached_changed_ = true;
  requests_ = responses_ = 0;
  for (Attempt& attempt : attempts_) attempt.sent = 0;
}

void Agent::Disconnected() {
  if (!std::exchange(connected_, false)) return;
  for (const Attempt& attempt : attempts_) spool_.Sync(attempt.assignment.id());
}

void Agent::Receive(const v1::SessionResponse& response) {
  if (!connected_ || response.sequence() <= responses_) return;
  responses_ = response.sequence();
  if (response.heartbeat_seconds() > 0)
    heartbeat_ = absl::Seconds(response.heartbeat_seconds());
  if (resume_count_ != response.resume_count()) {
    resume_count_ = response.resume_count();
    executor_.Resume(response.resume_count());
  }
  DropUnlisted(response);
  for (const v1::DesiredAttempt& desired : response.attempts()) {
    if (Attempt* attempt = Find(desired.id())) {
      Acknowledge(*attempt, desired.acknowledged());
    } else {
      Adopt(desired);
    }
  }
  StartWhatFits();
}

std::optional<v1::SessionRequest> Agent::NextRequest(absl::Duration now) {
  if (!connected_ || (!has_news_ && now < heartbeat_due())) return std::nullopt;
  has_news_ = false;
  last_request_ = now;
  v1::SessionRequest request;
  request.set_sequence(++requests_);
  if (requests_ == 1) *request.mutable_hello() = hello_;
  if (std::exchange(machine_changed_, false))
    *request.mutable_machine() = machine_;
  if (std::exchange(cached_changed_, false)) {
    request.mutable_cached()->mutable_digests()->Add(cached_.begin(),
                                                     cached_.end());
  }
  if (end_)
    request.set_seconds_left(std::max(0.0, absl::ToDoubleSeconds(*end_ - now)));
  request.set_leaving(leaving_);
  size_t bytes = 0;
  for (Attempt& attempt : attempts_)
    Report(attempt, bytes, *request.add_attempts());
  return request;
}

void Agent::Record(const v1::AttemptId& id, v1::AttemptEvent event, Send send) {
  Attempt* attempt = Find(id);
  SAMERIG_CHECK(attempt != nullptr && attempt->has_processes());
  if (attempt->phase != Attempt::Phase::kRunning) return;
  Append(*attempt, std::move(event));
  if (send == Send::kNow) has_news_ = true;
}

void Agent::Finish(const v1::AttemptId& id, v1::AttemptOutcome outcome) {
  Attempt* attempt = Find(id);
  SAMERIG_CHECK(attempt != nullptr && attempt->has_processes());
  if (attempt->phase == Attempt::Phase::kStopping) {
    spool_.Forget(id);
    attempts_.remove_if(
        [&](const Attempt& other) { return &other == attempt; });
    has_news_ = true;
  } else if (leaving_ && outcome.has_lab_fault()) {
    EndAsLost(*attempt, "was stopped while the job ran");
  } else {
    End(*attempt, std::move(outcome));
  }
  StartWhatFits();
}

void Agent::Leave() {
  if (std::exchange(leaving_, true)) return;
  has_news_ = true;
  for (const Attempt& attempt : attempts_) {
    if (attempt.phase == Attempt::Phase::kRunning)
      executor_.Stop(attempt.assignment.id());
  }
  StartWhatFits();
}

bool Agent::running() const {
  return std::ranges::any_of(attempts_, &Attempt::has_processes);
}

Agent::Attempt* Agent::Find(const v1::AttemptId& id) {
  for (Attempt& attempt : attempts_) {
    if (SameAttempt(attempt.assignment.id(), id)) return &attempt;
  }
  return nullptr;
}

void Agent::Adopt(const v1::DesiredAttempt& desired) {
  Attempt& attempt = attempts_.emplace_back();
  attempt.assignment = desired.assignment();
  *attempt.assignment.mutable_id() = desired.id();
  attempt.last_event = desired.acknowledged();
  if (const absl::Status begun = spool_.Begin(desired.id()); !begun.ok()) {
    attempt.spooling = false;
    EndAsLost(attempt,
              absl::StrFormat("could not record the job: %s", begun.message()));
  } else if (!desired.has_assignment() || desired.acknowledged() > 0) {
    // The attempt has run here before, but the spool has lost it. Running it
    // again would mix its old blocks with new ones.
    EndAsLost(attempt, "lost its record of the job");
  }
}

void Agent::Acknowledge(Attempt& attempt, uint32_t sequence) {
  auto& events = attempt.unacknowledged;
  while (!events.empty() && events.front().sequence() <= sequence)
    events.pop_front();
  if (attempt.phase == Attempt::Phase::kEnded && events.empty()) {
    // The coordinator never lists an attempt whose outcome it has. So the spool
    // lost events that had been sent, and our outcome reused the sequence
    // number of one of them. Send an outcome under a new number.
    attempt.last_event = sequence;
    EndAsLost(attempt, "restarted while the job ran");
  }
}

void Agent::DropUnlisted(const v1::SessionResponse& response) {
  attempts_.remove_if([&](Attempt& attempt) {
    const v1::AttemptId& id = attempt.assignment.id();
    for (const v1::DesiredAttempt& desired : response.attempts()) {
      if (SameAttempt(desired.id(), id)) return false;
    }
    if (attempt.phase == Attempt::Phase::kRunning) {
      attempt.phase = Attempt::Phase::kStopping;
      attempt.unacknowledged.clear();
      executor_.Stop(id);
    }
    if (attempt.phase == Attempt::Phase::kStopping) return false;
    if (attempt.phase == Attempt::Phase::kWaiting) has_news_ = true;
    spool_.Forget(id);
    return true;
  });
}

void Agent::StartWhatFits() {
  for (Attempt& attempt : attempts_) {
    if (attempt.phase != Attempt::Phase::kWaiting) continue;
    const auto in_the_way = [&](const Attempt& other) {
      return other.has_processes() &&
             Conflict(attempt.assignment, other.assignment);
    };
    if (leaving_) {
      EndAsLost(attempt, "was stopped before the job began");
    } else if (std::ranges::none_of(attempts_, in_the_way)) {
      attempt.phase = Attempt::Phase::kRunning;
      executor_.Start(attempt.assignment);
    }
  }
}

bool Agent::Conflict(const v1::Assignment& a, const v1::Assignment& b) const {
  if (!machine_.job_per_gpu()) return true;
  for (const std::string& first : a.devices()) {
    for (const std::string& second : b.devices()) {
      if (first == second || first == "cpu" || second == "cpu") return true;
    }
  }
  return false;
}

void Agent::Append(Attempt& attempt, v1::AttemptEvent event) {
  const v1::AttemptId& id = attempt.assignment.id();
  event.set_sequence(++attempt.last_event);
  if (attempt.spooling) {
    if (const absl::Status status = spool_.Append(id, event); !status.ok()) {
      attempt.spooling = false;
      LogWarning(
          "%s: %s; its results are kept in memory until the coordinator has "
          "them",
          Describe(id), status.message());
    }
  }
  // While connected, the coordinator's commit makes the event durable. A piece
  // of log is never worth a sync, which could disturb a running launch.
  if (!connected_ && !event.has_log()) spool_.Sync(id);
  attempt.unacknowledged.push_back(std::move(event));
}

void Agent::End(Attempt& attempt, v1::AttemptOutcome outcome) {
  attempt.phase = Attempt::Phase::kEnded;
  v1::AttemptEvent event;
  *event.mutable_outcome() = std::move(outcome);
  Append(attempt, std::move(event));
  has_news_ = true;
}

void Agent::EndAsLost(Attempt& attempt, const std::string& why) {
  v1::AttemptOutcome outcome;
  outcome.mutable_lab_fault()->set_kind(v1::Failure::KIND_LOST);
  outcome.mutable_lab_fault()->set_detail(
      absl::StrFormat("the agent on %s %s", hello_.machine(), why));
  End(attempt, std::move(outcome));
}

void Agent::Report(Attempt& attempt, size_t& bytes, v1::AttemptState& state) {
  *state.mutable_id() = attempt.assignment.id();
  if (attempt.phase != Attempt::Phase::kEnded)
    *state.mutable_devices() = attempt.assignment.devices();
  for (const v1::AttemptEvent& event : attempt.unacknowledged) {
    if (event.sequence() <= attempt.sent) continue;
    if (bytes >= kRequestBytes) {
      has_news_ = true;
      return;
    }
    bytes += event.ByteSizeLong();
    attempt.sent = event.sequence();
    *state.add_events() = event;
  }
}

}  // namespace samerig::core
