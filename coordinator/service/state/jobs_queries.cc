// What users and monitors ask about unfinished work.
#include <algorithm>

#include "common/judge/rule.h"
#include "coordinator/service/state/jobs.h"

namespace samerig::state {
namespace {

constexpr size_t kMostExplanations = 1000;

}  // namespace

v1::Batch Jobs::Describe(const Batch& batch) const {
  v1::Batch described = batch.record;
  *described.mutable_spec() = *batch.spec;
  described.set_unschedulable(
      context_.scheduler.CountUnschedulable(batch.record.id()));
  return described;
}

// Estimates the time left as the remaining work, divided by the number of jobs
// that run now. A running job's launches give its own estimate. A job that has
// never run is assumed to take the average of those that have finished or are
// running.
std::optional<double> Jobs::SecondsLeft(const Batch& batch, Now now) {
  if (batch.running.empty()) return std::nullopt;
  const auto until = [&](absl::Duration end) {
    return std::max(absl::ToDoubleSeconds(end - now.steady), 0.0);
  };
  double seen_seconds = batch.record.machine_seconds();
  size_t seen = batch.record.done() + batch.paused.size();
  for (const uint64_t id : batch.running) {
    const AttemptState& attempt_state = *batch.jobs.at(id).attempt_state;
    if (!attempt_state.expected_end) continue;
    seen_seconds += absl::ToDoubleSeconds(
        std::max(*attempt_state.expected_end, now.steady) -
        attempt_state.started);
    ++seen;
  }
  const double typical = seen == 0 ? schedule::kUnknownSeconds
                                   : seen_seconds / static_cast<double>(seen);

  double work = std::max(batch.known_seconds, 0.0);
  if (batch.unknown > 0) work += batch.unknown * typical;
  double longest = 0;
  double unspent =
      batch.spec->budget_seconds() - batch.record.machine_seconds();
  for (const uint64_t id : batch.running) {
    const Job& job = batch.jobs.at(id);
    const double whole = job.expected_seconds == schedule::kUnknownSeconds
                             ? typical
                             : job.expected_seconds;
    const double left = until(job.attempt_state->expected_end.value_or(
        job.attempt_state->started + absl::Seconds(whole)));
    work += left;
    longest = std::max(longest, left);
    unspent -= absl::ToDoubleSeconds(now.steady - job.attempt_state->started);
  }
  if (batch.spec->budget_seconds() > 0 &&
      (work > unspent || !batch.paused.empty())) {
    work = std::max(unspent, 0.0);
    longest = std::min(longest, work);
  }
  if (work == schedule::kUnknownSeconds) return std::nullopt;
  return std::max(longest, work / static_cast<double>(batch.running.size()));
}

std::optional<v1::WatchResponse> Jobs::Progress(uint64_t id, Now now) const {
  const auto found = batches_.find(id);
  if (found == batches_.end()) return std::nullopt;
  const Batch& batch = found->second;
  v1::WatchResponse progress;
  *progress.mutable_batch() = Describe(batch);
  if (const std::optional<double> left = SecondsLeft(batch, now)) {
    progress.mutable_batch()->set_estimated_seconds_left(*left);
  }
  for (const uint64_t job : batch.running) {
    const AttemptState& attempt_state = *batch.jobs.at(job).attempt_state;
    v1::RunningJob& running = *progress.add_running();
    running.set_id(job);
    running.set_name(attempt_state.names.name());
    running.set_target(attempt_state.group.target);
    running.set_machine(attempt_state.record.machine());
    running.set_launches(attempt_state.bookkeeping.launches());
    running.set_blocks(attempt_state.bookkeeping.launches() /
                       (2 * judge::kBlockPairs));
  }
  return progress;
}

v1::WhyResponse Jobs::Why(uint64_t id, Now now) const {
  v1::WhyResponse response;
  for (const schedule::Explanation& explanation :
       context_.scheduler.Explain(id, now.steady, kMostExplanations)) {
    v1::Waiting& waiting = *response.add_waiting();
    waiting.set_batch(explanation.batch);
    waiting.set_target(explanation.target);
    waiting.set_summary(explanation.summary);
    waiting.set_unschedulable(explanation.unschedulable);
    waiting.set_count(explanation.count);
    for (const uint64_t job : explanation.jobs) {
      waiting.add_jobs(jobs_.at(job)->spec.Name());
    }
    for (const auto& [machine, reason] : explanation.machines) {
      v1::Waiting::PassedOver& passed = *waiting.add_machines();
      passed.set_machine(machine);
      passed.set_reason(reason);
    }
  }
  return response;
}

void Jobs::ReadGauges(Now now, Gauges& gauges) const {
  absl::Duration oldest = now.steady;
  for (const auto& [id, batch] : batches_) {
    gauges.running_jobs += batch.running.size();
    // Stop at the first job that was never attempted: it has waited since the
    // batch was submitted, so no later job has waited longer.
    for (const auto& [job_id, job] : batch.jobs) {
      if (!batch.running.contains(job_id))
        oldest = std::min(oldest, job.queued);
      if (job.attempt_state == nullptr) break;
    }
  }
  gauges.batches = batches_.size();
  gauges.waiting_jobs = jobs_.size() - gauges.running_jobs;
  gauges.unschedulable_jobs = context_.scheduler.CountUnschedulable(0);
  gauges.oldest_wait_seconds = absl::ToDoubleSeconds(now.steady - oldest);
}

}  // namespace samerig::state
