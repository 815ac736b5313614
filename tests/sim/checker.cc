#include "tests/sim/checker.h"

#include <absl/strings/str_cat.h>

namespace samerig::sim {

std::string MarkOf(const v1::AttemptId& id) {
  return absl::StrCat(id.job(), "/", id.attempt(), "/", id.seed());
}

void Checker::Committing(const state::Changes& changes) {
  for (const state::BatchRecord& record : changes.new_batches) {
    world_.Check(!store_.batches.contains(record.batch.id()),
                 "a batch's id was used twice");
    world_.Check(keys_.insert(record.batch.spec().key()).second,
                 "one key made two batches");
  }
  if (!store_.machines.contains(kFullMachine)) {
    for (const auto& [id, stored] : store_.batches) {
      if (!ended_batches_.contains(id)) open_without_full_machine_.insert(id);
    }
    for (const state::BatchRecord& record : changes.new_batches) {
      open_without_full_machine_.insert(record.batch.id());
    }
  }
  for (const state::EventRecord& record : changes.events) {
    const std::pair attempt(record.job, record.attempt);
    world_.Check(record.event.log().data() == marks_[attempt],
                 "an event was stored under another attempt");
    world_.Check(record.event.sequence() == ++last_events_[attempt],
                 "an event was lost or doubled");
  }
  for (const state::JobRecord& record : changes.jobs) CheckJob(record);
  for (const state::BatchRecord& record : changes.batches) {
    world_.Check(!ended_batches_.contains(record.batch.id()),
                 "an ended batch changed");
    if (record.batch.outcome() != v1::OUTCOME_RUNNING) {
      ended_batches_.insert(record.batch.id());
    }
  }
}

void Checker::CheckJob(const state::JobRecord& record) {
  const v1::Job& job = record.job;
  world_.Check(!ended_jobs_.contains(job.id()), "an ended job changed");
  if (job.state() > v1::JOB_STATE_RUNNING) ended_jobs_.insert(job.id());
  if (job.outcome().results().empty()) return;
  ++world_.counts["results"];
  // A job that ran out of budget keeps the outcome of its last complete turn,
  // which may come from an earlier attempt.
  if (job.outcome().wants_time()) return;
  const std::pair attempt(job.id(), job.attempt());
  world_.Check(job.outcome().results(0).benchmark() == marks_[attempt],
               "a result was stored under another attempt");
  world_.Check(job.outcome().launches() ==
                   last_events_[attempt] + earlier_launches_[attempt],
               "a result was stored without all its events");
  const auto model = models_.try_emplace({job.batch(), job.spec().target()},
                                         record.device_model);
  world_.Check(model.first->second == record.device_model,
               "a target was measured on two models");
}

void Checker::Starting(const v1::Assignment& assignment) {
  const v1::AttemptId& id = assignment.id();
  world_.Check(started_.insert(MarkOf(id)).second,
               "an attempt was started twice");
  earlier_launches_[{id.job(), id.attempt()}] =
      assignment.last_turn().launches();
  const auto stored = store_.jobs.find(id.job());
  world_.Check(stored != store_.jobs.end() &&
                   stored->second.job.attempt() >= id.attempt(),
               "an attempt started before it was on disk");
  world_.Check(marks_.try_emplace({id.job(), id.attempt()}, MarkOf(id)).second,
               "two attempts had one number");
}

void Checker::Forgetting(const v1::AttemptId& id) {
  const v1::Job& job = store_.jobs.at(id.job()).job;
  world_.Check(
      job.state() != v1::JOB_STATE_RUNNING || job.attempt() != id.attempt(),
      "an agent dropped a result that was not on disk");
}

void Checker::Acknowledged(const std::string& key, uint64_t batch) {
  const auto stored = store_.batches.find(batch);
  world_.Check(stored != store_.batches.end() &&
                   stored->second.batch.spec().key() == key,
               "an acknowledged batch is not on disk");
}

void Checker::CheckEnd(const v1::Job& job, uint32_t max_attempts) {
  // Attempts that stopped for lack of budget are not retries, and do not count
  // against the limit.
  const uint32_t attempts = job.retries_size() + 1;
  world_.Check(attempts <= max_attempts, "a job had too many attempts");
  world_.counts["retries"] += job.retries_size();
  if (job.state() == v1::JOB_STATE_CANCELLED) return;
  world_.Check(job.state() == v1::JOB_STATE_DONE, "a job never ended");
  world_.Check(
      job.outcome().results_size() + job.outcome().failures_size() == 1,
      "a job ended with neither one result nor one failure");
  for (const v1::Failure& failure : job.outcome().failures()) {
    world_.Check(
        failure.kind() != v1::Failure::KIND_LOST || attempts == max_attempts,
        "a job was given up early");
    world_.Check(failure.kind() != v1::Failure::KIND_UNSCHEDULABLE ||
                     job.spec().target() == "nowhere" ||
                     open_without_full_machine_.contains(job.batch()),
                 "a job that could run was called unschedulable");
  }
}

void Checker::Finished(uint32_t max_attempts) {
  std::map<uint64_t, std::pair<uint32_t, uint32_t>> done_and_failed;
  for (const auto& [id, stored] : store_.jobs) {
    CheckEnd(stored.job, max_attempts);
    auto& [done, failed] = done_and_failed[stored.job.batch()];
    done += stored.job.state() == v1::JOB_STATE_DONE ? 1 : 0;
    failed += stored.job.outcome().failures_size();
  }
  for (const auto& [id, stored] : store_.batches) {
    const v1::Batch& batch = stored.batch;
    world_.Check(done_and_failed[id] == std::pair(batch.done(), batch.failed()),
                 "a batch miscounted its jobs");
    const v1::Outcome due =
        batch.failed() > 0 ? v1::OUTCOME_FAILED : v1::OUTCOME_PASSED;
    world_.Check(
        batch.outcome() == due || batch.outcome() == v1::OUTCOME_CANCELLED,
        "a batch has the wrong outcome");
  }
}

}  // namespace samerig::sim
