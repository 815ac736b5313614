// How attempts start and end.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/base/ids.h"
#include "common/judge/rule.h"
#include "common/judge/stakes.h"
#include "common/judge/tally.h"
#include "coordinator/service/state/jobs.h"

namespace samerig::state {
namespace {

// What a job that has never run is taken to cost its owner, until it ends.
constexpr double kFirstRunSeconds = 60;

v1::AttemptOutcome Faulted(v1::Failure::Kind kind, const std::string& detail) {
  v1::AttemptOutcome outcome;
  outcome.mutable_lab_fault()->set_kind(kind);
  outcome.mutable_lab_fault()->set_detail(detail);
  return outcome;
}

// Lets a job be tried again on the machine and devices where it met a fault.
void ClearFaultyDevices(v1::JobBookkeeping& bookkeeping) {
  bookkeeping.clear_faulty_machine();
  bookkeeping.clear_faulty_devices();
}

// Turns the lab fault that ends a job into one of its failures, and marks the
// failures that the spec allows.
void ListFailures(const v1::JobSpec& spec, v1::AttemptOutcome& outcome) {
  if (outcome.has_lab_fault()) {
    outcome.clear_results();
    outcome.mutable_failures()->AddAllocated(outcome.release_lab_fault());
  }
  for (v1::Failure& failure : *outcome.mutable_failures()) {
    if (failure.benchmark().empty()) failure.set_benchmark(spec.name());
    if (failure.allowed().empty()) failure.set_allowed(spec.allow_failure());
  }
}

}  // namespace

v1::AttemptId Job::attempt() const {
  v1::AttemptId attempt;
  attempt.set_job(id);
  attempt.set_attempt(attempt_state->record.attempt());
  attempt.set_seed(attempt_state->bookkeeping.seed());
  return attempt;
}

schedule::Demand Jobs::DemandOf(const Job& job, const v1::JobSpec& spec) const {
  schedule::Demand demand = schedule::Demand::Of(spec);
  if (job.attempt_state != nullptr) {
    const v1::JobBookkeeping& bookkeeping = job.attempt_state->bookkeeping;
    demand.faulty_machine = bookkeeping.faulty_machine();
    demand.faulty_devices.assign(bookkeeping.faulty_devices().begin(),
                                 bookkeeping.faulty_devices().end());
  }
  demand.pools_too_short = ShortPools(job);
  return demand;
}

std::vector<std::string> Jobs::ShortPools(const Job& job) const {
  std::vector<std::string> names;
  for (const auto& [name, pool] : context_.pools) {
    if (!pool.HasTimeFor(job.expected_seconds)) names.push_back(name);
  }
  return names;
}

void Jobs::CountWaiting(const Job& job, int change) {
  if (job.expected_seconds == schedule::kUnknownSeconds) {
    job.batch->unknown += change;
  } else {
    job.batch->known_seconds += change * job.expected_seconds;
  }
}

void Jobs::Enqueue(Job& job, const v1::JobSpec& spec) {
  Enqueue(std::array{&job}, spec.target(), DemandOf(job, spec));
}

void Jobs::Enqueue(std::span<Job* const> alike, const std::string& target,
                   const schedule::Demand& demand) {
  std::vector<schedule::QueuedJob> queued_jobs;
  queued_jobs.reserve(alike.size());
  for (Job* job : alike) {
    queued_jobs.push_back({job->id, job->expected_seconds, &job->spec.trees()});
    job->queued = context_.now.steady;
    CountWaiting(*job, +1);
  }
  const Batch& batch = *alike.front()->batch;
  context_.scheduler.queue().Add({batch.record.id(), target, demand.gpu},
                                 {batch.record.owner(), batch.spec->priority()},
                                 demand, queued_jobs);
}

JobRecord& Jobs::Save(Job& job, v1::JobState state) {
  JobRecord& saved = context_.effects.changes.jobs.emplace_back();
  const bool ended =
      state == v1::JOB_STATE_DONE || state == v1::JOB_STATE_CANCELLED;
  if (job.attempt_state != nullptr) {
    job.attempt_state->record.set_state(state);
    saved.job = job.attempt_state->record;
    if (!ended)
      saved.bookkeeping = job.attempt_state->bookkeeping.SerializeAsString();
  }
  saved.job.set_id(job.id);
  saved.job.set_batch(job.batch->record.id());
  saved.job.set_state(state);
  if (ended) {
    saved.job.set_ended_ms(
        std::max(context_.now.unix_ms, saved.job.started_ms()));
  }
  unsaved_.insert(job.batch->record.id());
  return saved;
}

void Jobs::Start(const schedule::Placement& placement,
                 const std::string& instance) {
  Job& job = *jobs_.at(placement.job);
  if (job.attempt_state == nullptr)
    job.attempt_state = std::make_unique<AttemptState>();
  v1::Job& record = job.attempt_state->record;
  record.set_attempt(record.attempt() + 1);
  record.set_machine(placement.machine);
  record.mutable_devices()->Assign(placement.devices.begin(),
                                   placement.devices.end());
  record.set_started_ms(context_.now.unix_ms);
  job.attempt_state->bookkeeping.set_seed(context_.random());
  job.attempt_state->bookkeeping.set_device_model(placement.model);
  job.attempt_state->bookkeeping.set_instance(instance);
  job.attempt_state->bookkeeping.clear_launches();
  if (job.batch->spec->budget_seconds() > 0)
    job.attempt_state->bookkeeping.set_grant_seconds(Grant(*job.batch));
  CountWaiting(job, -1);
  Hold(job);
  Save(job, v1::JOB_STATE_RUNNING);
  ++context_.totals.attempts_started;
  context_.effects.waited_seconds.push_back(
      absl::ToDoubleSeconds(context_.now.steady - job.queued));
}

void Jobs::Hold(Job& job) {
  Batch& batch = *job.batch;
  AttemptState& attempt_state = *job.attempt_state;
  const v1::JobSpec spec = job.spec.Unpack();
  attempt_state.group = {
      batch.record.id(), spec.target(),
      attempt_state.record.devices(0) != schedule::kCpuDevice};
  attempt_state.names.set_suite(spec.suite());
  attempt_state.names.set_name(spec.name());
  attempt_state.names.set_group(spec.group());
  attempt_state.names.set_target(spec.target());
  attempt_state.expected_end.reset();
  attempt_state.started = context_.now.steady;
  attempt_state.advanced_seconds =
      attempt_state.record.devices_size() *
      (job.expected_seconds == schedule::kUnknownSeconds
           ? kFirstRunSeconds
           : job.expected_seconds);
  attempt_state.last_event = 0;
  attempt_state.reported = false;
  batch.running.insert(job.id);
  batch.record.set_running(batch.running.size());
  ++batch.running_in[attempt_state.group];
  held_[attempt_state.record.machine()][job.id] = &job;
  touched_.insert(attempt_state.record.machine());
  context_.scheduler.queue().Keep(attempt_state.group,
                                  attempt_state.bookkeeping.device_model());
  context_.scheduler.shares().Advance(batch.record.owner(),
                                      attempt_state.advanced_seconds);
}

// `measured_seconds` is the agent's own figure, or 0.
void Jobs::Release(Job& job, double measured_seconds) {
  Batch& batch = *job.batch;
  const AttemptState& attempt_state = *job.attempt_state;
  batch.running.erase(job.id);
  unsaved_jobs_.erase(job.id);
  batch.record.set_running(batch.running.size());
  --batch.running_in[attempt_state.group];
  const auto held = held_.find(attempt_state.record.machine());
  held->second.erase(job.id);
  if (held->second.empty()) held_.erase(held);
  touched_.insert(attempt_state.record.machine());

  const Now now = context_.now;
  const double seconds =
      measured_seconds > 0
          ? measured_seconds
          : absl::ToDoubleSeconds(now.steady - attempt_state.started);
  const double device_seconds = seconds * attempt_state.record.devices_size();
  batch.record.set_machine_seconds(batch.record.machine_seconds() + seconds);
  context_.totals.device_seconds += device_seconds;
  const std::string& owner = batch.record.owner();
  schedule::FairShare& shares = context_.scheduler.shares();
  shares.Advance(owner, -attempt_state.advanced_seconds);
  shares.Charge(owner, device_seconds, now.steady);
  std::vector<UsageRecord>& usage = context_.effects.changes.usage;
  if (!usage.empty() && usage.back().owner == owner) usage.pop_back();
  usage.push_back({owner, shares.Spent(owner, now.steady), now.unix_ms});
}

// Restricts a group to one device model while one of its jobs runs, and for
// good once one has given a result. Until then a lost job may move to any
// model.
void Jobs::KeepModel(const Batch& batch, const schedule::GroupId& group) {
  const auto running = batch.running_in.find(group);
  if (running != batch.running_in.end() && running->second > 0) return;
  std::optional<std::string> model;
  if (const auto found = batch.bookkeeping.targets().find(group.target);
      found != batch.bookkeeping.targets().end()) {
    const v1::BatchBookkeeping::Target& target = found->second;
    if (group.gpu && target.has_gpu_model()) model = target.gpu_model();
    if (!group.gpu && target.has_cpu_model()) model = target.cpu_model();
  }
  context_.scheduler.queue().Keep(group, model);
}

bool Jobs::Record(Job& job, v1::AttemptEvent event) {
  AttemptState& attempt_state = *job.attempt_state;
  const bool in_order = event.sequence() == attempt_state.last_event + 1;
  if (event.outcome().method().version() == 1) {
    Lose(job, "it was measured before the upgrade, by an older method");
    return false;
  }
  if (event.has_outcome() && (in_order || event.outcome().has_lab_fault())) {
    End(job, std::move(*event.mutable_outcome()));
    return false;
  }
  if (!event.has_outcome() && event.sequence() <= attempt_state.last_event)
    return true;
  if (!in_order) {
    Lose(job, absl::StrFormat("the agent sent event %d where %d was due, as "
                              "happens after a backup is restored",
                              event.sequence(), attempt_state.last_event + 1));
    return false;
  }
  ++attempt_state.last_event;
  if (event.has_block()) RecordBlock(job, event.block());
  changed_.insert(job.batch->record.id());
  context_.effects.changes.events.push_back({job.batch->record.id(), job.id,
                                             attempt_state.record.attempt(),
                                             std::move(event)});
  return true;
}

void Jobs::RecordBlock(Job& job, const v1::Block& block) {
  AttemptState& attempt_state = *job.attempt_state;
  attempt_state.bookkeeping.set_launches(attempt_state.bookkeeping.launches() +
                                         block.launches_size());
  judge::AddStakes(block, attempt_state.names, attempt_state.bookkeeping,
                   job.batch->bookkeeping);
  if (block.has_seconds_left() && std::isfinite(block.seconds_left())) {
    attempt_state.expected_end =
        context_.now.steady + absl::Seconds(block.seconds_left());
  }
  unsaved_jobs_.insert(job.id);
}

void Jobs::Lose(Job& job, const std::string& why) {
  job.attempt_state->same_agent = false;
  End(job, Faulted(v1::Failure::KIND_LOST, why));
}

void Jobs::End(Job& job, v1::AttemptOutcome outcome) {
  if (!std::isfinite(outcome.seconds()) || outcome.seconds() < 0) {
    outcome.clear_seconds();
  }
  Release(job, outcome.seconds());
  Batch& batch = *job.batch;
  const AttemptState& attempt_state = *job.attempt_state;
  if (!outcome.has_lab_fault() && !outcome.results().empty()) {
    v1::BatchBookkeeping::Target& target =
        (*batch.bookkeeping.mutable_targets())[attempt_state.group.target];
    *(attempt_state.group.gpu ? target.mutable_gpu_model()
                              : target.mutable_cpu_model()) =
        attempt_state.bookkeeping.device_model();
  }
  KeepModel(batch, attempt_state.group);
  if (outcome.has_lab_fault() && MayRetry(job, outcome.lab_fault())) {
    Retry(job, outcome.lab_fault());
    return;
  }
  if (outcome.has_lab_fault()) {
    v1::Failure& fault = *outcome.mutable_lab_fault();
    if (fault.kind() != v1::Failure::KIND_DEVICE) {
      fault.set_kind(v1::Failure::KIND_LOST);
    }
    absl::StrAppendFormat(
        fault.mutable_detail(), " (on %s; given up after %d attempts)",
        attempt_state.record.machine(), attempt_state.record.attempt());
  }
  const v1::AttemptOutcome& last_turn = attempt_state.bookkeeping.last_turn();
  outcome.set_seconds(outcome.seconds() + last_turn.seconds());
  outcome.set_launches(outcome.launches() + last_turn.launches());
  if (outcome.wants_time() && !outcome.has_lab_fault()) {
    Pause(job, std::move(outcome));
  } else {
    Finish(job, std::move(outcome));
  }
  EndIfDone(batch);
}

// A job is retried only once after a device fault, so that a candidate which
// breaks devices fails instead of breaking them all.
bool Jobs::MayRetry(const Job& job, const v1::Failure& fault) const {
  return job.attempt_state->record.attempt() <
             context_.options.max_attempts +
                 job.attempt_state->bookkeeping.turns() &&
         (fault.kind() != v1::Failure::KIND_DEVICE ||
          !job.attempt_state->bookkeeping.has_device_fault());
}

void Jobs::Retry(Job& job, const v1::Failure& fault) {
  v1::Job& record = job.attempt_state->record;
  v1::JobBookkeeping& bookkeeping = job.attempt_state->bookkeeping;
  const v1::JobSpec spec = job.spec.Unpack();
  if (fault.kind() == v1::Failure::KIND_DEVICE) {
    bookkeeping.set_device_fault(
        absl::StrFormat("%s (on %s)", fault.detail(), record.machine()));
  }
  // Steer the retry elsewhere. A machine that fails every job at once is always
  // the first to be free, and would otherwise use up all the attempts.
  if (fault.kind() == v1::Failure::KIND_DEVICE ||
      job.attempt_state->same_agent) {
    ClearFaultyDevices(bookkeeping);
    bookkeeping.set_faulty_machine(record.machine());
    if (fault.kind() == v1::Failure::KIND_DEVICE) {
      *bookkeeping.mutable_faulty_devices() = record.devices();
    }
    if (!context_.scheduler.CanServe(job.attempt_state->group,
                                     DemandOf(job, spec))) {
      ClearFaultyDevices(bookkeeping);
    }
  }
  record.add_retries(absl::StrFormat("attempt %d on %s: %s", record.attempt(),
                                     record.machine(), fault.detail()));
  context_.effects.notices.push_back(absl::StrFormat(
      "%s %s is retried after %s", BatchName(job.batch->record.id()),
      spec.name(), *record.retries().rbegin()));
  ++context_.totals.retries;
  Enqueue(job, spec);
  Save(job, v1::JOB_STATE_WAITING);
}

void Jobs::Finish(Job& job, v1::AttemptOutcome outcome) {
  Batch& batch = *job.batch;
  JobRecord& saved = Save(job, v1::JOB_STATE_DONE);
  *saved.job.mutable_spec() = job.spec.Unpack();
  ListFailures(saved.job.spec(), outcome);
  *saved.job.mutable_outcome() = std::move(outcome);
  saved.batch_spec = batch.spec;
  saved.submitted_ms = batch.record.submitted_ms();
  if (job.attempt_state != nullptr)
    saved.device_model = job.attempt_state->bookkeeping.device_model();
  judge::Tally(*batch.spec, saved.job, batch.record, batch.bookkeeping);
  RecordDuration(saved.job);
  ++context_.totals.jobs_finished;
  const uint64_t id = job.id;
  jobs_.erase(id);
  batch.jobs.erase(id);
}

void Jobs::RecordDuration(const v1::Job& job) {
  const double seconds = job.outcome().seconds();
  if (seconds == 0 || !job.outcome().failures().empty()) return;
  const std::string key = DurationKey(job.spec());
  const double usual = (durations_.Find(key).value_or(seconds) + seconds) / 2;
  durations_.Put(key, usual, context_.now.steady);
  context_.effects.changes.durations.push_back(
      {key, usual, context_.now.unix_ms});
}

bool Jobs::EndOverdue() {
  if (FailStranded() == kMostEndedAtOnce) return true;
  for (auto& [id, batch] : batches_) {
    if (batch.paused.size() != batch.jobs.size()) continue;
    EndIfDone(batch);
    return true;
  }
  return false;
}

size_t Jobs::FailStranded() {
  size_t taken = 0;
  for (const schedule::Explanation& stranded :
       context_.scheduler.TakeStranded(context_.now.steady, kMostEndedAtOnce)) {
    taken += stranded.jobs.size();
    Batch& batch = batches_.at(stranded.batch);
    for (const uint64_t id : stranded.jobs) {
      Job& job = batch.jobs.at(id);
      CountWaiting(job, -1);
      if (job.attempt_state != nullptr &&
          !job.attempt_state->bookkeeping.faulty_machine().empty()) {
        ClearFaultyDevices(job.attempt_state->bookkeeping);
        Enqueue(job, job.spec.Unpack());
      } else if (job.attempt_state != nullptr &&
                 job.attempt_state->bookkeeping.has_device_fault()) {
        Finish(job, Faulted(v1::Failure::KIND_DEVICE,
                            absl::StrCat(
                                job.attempt_state->bookkeeping.device_fault(),
                                "; for its retry, ", stranded.summary)));
      } else {
        Finish(job, Faulted(v1::Failure::KIND_UNSCHEDULABLE, stranded.summary));
      }
    }
    EndIfDone(batch);
  }
  return taken;
}

Job* Jobs::FindRunning(const v1::AttemptId& id) const {
  const auto found = jobs_.find(id.job());
  if (found == jobs_.end()) return nullptr;
  Job* job = found->second;
  const bool current = job->batch->running.contains(job->id) &&
                       job->attempt_state->record.attempt() == id.attempt() &&
                       job->attempt_state->bookkeeping.seed() == id.seed();
  return current ? job : nullptr;
}

const HeldJobs& Jobs::HeldBy(const std::string& machine) const {
  static const HeldJobs kNone;
  const auto held = held_.find(machine);
  return held == held_.end() ? kNone : held->second;
}

v1::Assignment Jobs::AssignmentOf(const Job& job) {
  v1::Assignment assignment;
  *assignment.mutable_id() = job.attempt();
  assignment.set_batch(job.batch->record.id());
  *assignment.mutable_job() = job.spec.Unpack();
  *assignment.mutable_devices() = job.attempt_state->record.devices();
  assignment.set_alpha(judge::JobAlpha(job.batch->record.jobs()));
  *assignment.mutable_aliases() = job.batch->spec->aliases();
  const v1::JobBookkeeping& bookkeeping = job.attempt_state->bookkeeping;
  *assignment.mutable_evidence() = bookkeeping.evidence();
  if (bookkeeping.has_grant_seconds())
    assignment.set_grant_seconds(bookkeeping.grant_seconds());
  if (bookkeeping.has_last_turn())
    *assignment.mutable_last_turn() = bookkeeping.last_turn();
  return assignment;
}

}  // namespace samerig::state
