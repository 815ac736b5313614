// How batches begin, come back after a restart, and end.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/judge/rule.h"
#include "common/judge/stakes.h"
#include "common/judge/tally.h"
#include "coordinator/service/state/jobs.h"

namespace samerig::state {
namespace {

constexpr size_t kMostWarnings = 10;

// Converts a stored wall-clock time to the steady clock, which does not last
// through a restart.
absl::Duration SteadyAt(int64_t unix_ms, Now now) {
  return now.steady -
         absl::Milliseconds(std::max<int64_t>(now.unix_ms - unix_ms, 0));
}

std::array<std::string, 3> GroupOf(const std::string& owner,
                                   const v1::BatchSpec& spec) {
  return {owner, spec.project(), spec.supersede()};
}

std::string KeyDigest(const KeyRecord& key) {
  return Digest(absl::StrCat(key.owner.size(), " ", key.project.size(), " ",
                             key.key.size(), " ", key.owner, key.project,
                             key.key, key.work_digest));
}

std::string KeyDigest(const std::string& owner, const v1::BatchSpec& spec) {
  return KeyDigest({.owner = owner,
                    .key = spec.key(),
                    .project = spec.project(),
                    .work_digest = spec.work_digest()});
}

// Converts a batch that was submitted under version 1 of the measuring method
// to the current version.
void Upgrade(Batch& batch) {
  judge::GroupFinder groups;
  for (const auto& [id, job] : batch.jobs) groups.Add(job.spec.Unpack());
  batch.bookkeeping.set_method(judge::kMethodVersion);
  groups.OpenPools(batch.bookkeeping);
  for (auto& [name, target] : *batch.bookkeeping.mutable_targets()) {
    target.set_gated(target.measured());
  }
}

}  // namespace

Jobs::Jobs(Context& context, Snapshot& snapshot)
    : context_(context),
      next_batch_(snapshot.next_batch),
      next_job_(snapshot.next_job) {
  for (const KeyRecord& key : snapshot.keys) {
    ended_keys_.Put(KeyDigest(key), key.batch,
                    SteadyAt(key.ended_ms, context_.now));
  }
  for (DurationRecord& past : snapshot.durations) {
    durations_.Put(std::move(past.key), past.seconds,
                   SteadyAt(past.time_ms, context_.now));
  }
  for (const UsageRecord& usage : snapshot.usage) {
    context_.scheduler.shares().Charge(usage.owner, usage.seconds,
                                       SteadyAt(usage.time_ms, context_.now));
  }
  for (BatchRecord& stored : snapshot.batches) {
    Batch& batch = AddBatch(std::move(stored.batch));
    SAMERIG_CHECK(batch.bookkeeping.ParseFromString(stored.bookkeeping));
    for (const auto& [name, target] : batch.bookkeeping.targets()) {
      KeepModel(batch, {batch.record.id(), name, true});
      KeepModel(batch, {batch.record.id(), name, false});
    }
  }
  for (const OpenJob& open : snapshot.jobs) Restore(open);
  // EndIfDone may erase the batch, so advance the iterator first.
  for (auto next = batches_.begin(); next != batches_.end();) {
    Batch& batch = (next++)->second;
    if (batch.bookkeeping.method() != judge::kMethodVersion) Upgrade(batch);
    if (!batch.paused.empty()) EndIfDone(batch);
  }
}

void Jobs::Restore(const OpenJob& open) {
  v1::JobSpec spec;
  SAMERIG_CHECK(spec.ParseFromString(open.spec));
  Batch& batch = batches_.at(open.job.batch());
  Job& job =
      AddJob(batch, open.job.id(), batch.packer.Pack(spec), DurationKey(spec));
  if (open.job.attempt() > 0) {
    job.attempt_state = std::make_unique<AttemptState>();
    job.attempt_state->record = open.job;
    SAMERIG_CHECK(
        job.attempt_state->bookkeeping.ParseFromString(open.bookkeeping));
  }
  if (open.job.state() != v1::JOB_STATE_RUNNING) {
    if (job.attempt_state != nullptr &&
        job.attempt_state->bookkeeping.has_last_turn()) {
      batch.paused.insert(job.id);
      job.queued = context_.now.steady;
      return;
    }
    Enqueue(job, spec);
    job.queued = SteadyAt(batch.record.submitted_ms(), context_.now);
    return;
  }
  Hold(job);
  job.attempt_state->started = SteadyAt(open.job.started_ms(), context_.now);
  job.attempt_state->last_event = open.last_event;
  job.attempt_state->reported = open.last_event > 0;
}

Batch& Jobs::AddBatch(v1::Batch record) {
  Batch& batch = batches_[record.id()];
  batch.spec =
      std::make_shared<v1::BatchSpec>(std::move(*record.mutable_spec()));
  record.clear_spec();
  batch.record = std::move(record);
  if (!batch.spec->key().empty()) {
    unfinished_keys_[KeyDigest(batch.record.owner(), *batch.spec)] =
        batch.record.id();
  }
  if (!batch.spec->supersede().empty()) {
    groups_[GroupOf(batch.record.owner(), *batch.spec)] = batch.record.id();
  }
  return batch;
}

Job& Jobs::AddJob(Batch& batch, uint64_t id, PackedSpec spec,
                  const std::string& duration_key) {
  Job& job = batch.jobs.try_emplace(batch.jobs.end(), id)->second;
  job.id = id;
  job.batch = &batch;
  job.expected_seconds =
      durations_.Find(duration_key).value_or(schedule::kUnknownSeconds);
  job.spec = std::move(spec);
  jobs_[id] = &job;
  return job;
}

void Jobs::AddJobs(Batch& batch, PreparedBatch& prepared) {
  batch.packer = std::move(prepared.packer);
  std::vector<Job*> added;
  added.reserve(prepared.jobs.size());
  for (PreparedBatch::Job& job : prepared.jobs) {
    NewJob& record = prepared.records[added.size()];
    record.id = next_job_++;
    record.batch = batch.record.id();
    added.push_back(
        &AddJob(batch, record.id, std::move(job.spec), job.duration_key));
  }
  std::vector<NewJob>& new_jobs = context_.effects.changes.new_jobs;
  if (new_jobs.empty()) {
    new_jobs.swap(prepared.records);
  } else {
    std::ranges::move(prepared.records, std::back_inserter(new_jobs));
  }
  for (PreparedBatch::Alike& alike : prepared.alike) {
    std::map<std::vector<std::string>, std::vector<Job*>> by_short_pools;
    for (const size_t position : alike.jobs) {
      by_short_pools[ShortPools(*added[position])].push_back(added[position]);
    }
    for (const auto& [pools, jobs] : by_short_pools) {
      alike.demand.pools_too_short = pools;
      Enqueue(jobs, alike.target, alike.demand);
    }
  }
}

std::optional<uint64_t> Jobs::FindKey(const std::string& key) const {
  const auto unfinished = unfinished_keys_.find(key);
  if (unfinished != unfinished_keys_.end()) return unfinished->second;
  return ended_keys_.Find(key);
}

void Jobs::ForgetOld() {
  ended_keys_.ForgetOld(context_.now.steady);
  durations_.ForgetOld(context_.now.steady);
}

absl::Status Jobs::CheckQueueLimit(const std::string& owner,
                                   const PreparedBatch& prepared) const {
  size_t open = jobs_.size();
  if (const auto older = groups_.find(GroupOf(owner, prepared.spec));
      older != groups_.end()) {
    open -= batches_.at(older->second).jobs.size();
  }
  const size_t limit = context_.options.max_queued_jobs;
  if (open + prepared.jobs.size() <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the queue holds %s, and %d more would pass its limit of %d; submit "
      "later, or cancel a batch",
      Count(open, "job"), prepared.jobs.size(), limit));
}

absl::StatusOr<v1::SubmitResponse> Jobs::Submit(const std::string& owner,
                                                PreparedBatch& prepared) {
  v1::SubmitResponse response;
  const v1::BatchSpec& spec = prepared.spec;
  if (const std::optional<uint64_t> first = FindKey(KeyDigest(owner, spec))) {
    response.set_repeated(true);
    response.mutable_batch()->set_id(*first);
    if (const auto batch = batches_.find(*first); batch != batches_.end()) {
      *response.mutable_batch() = Describe(batch->second);
    }
    return response;
  }
  RETURN_IF_ERROR(CheckQueueLimit(owner, prepared));
  const uint64_t id = next_batch_++;
  if (const auto older = groups_.find(GroupOf(owner, spec));
      older != groups_.end()) {
    Cancel(older->second, absl::StrCat("superseded by ", BatchName(id)));
  }

  v1::Batch record;
  record.set_id(id);
  record.set_owner(owner);
  record.set_outcome(v1::OUTCOME_RUNNING);
  record.set_submitted_ms(context_.now.unix_ms);
  record.set_jobs(prepared.jobs.size());
  *record.mutable_spec() = std::move(prepared.spec);
  context_.effects.changes.new_batches.push_back(
      {record, prepared.bookkeeping.SerializeAsString()});
  Batch& batch = AddBatch(std::move(record));
  batch.bookkeeping = std::move(prepared.bookkeeping);
  AddJobs(batch, prepared);
  if (batch.jobs.empty()) {
    judge::Conclude(*batch.spec, batch.bookkeeping, batch.record);
    *response.mutable_batch() = EndBatch(batch);
    return response;
  }
  context_.scheduler.queue().ChooseModels();
  for (const schedule::Explanation& stranded : context_.scheduler.Explain(
           id, context_.now.steady, kMostWarnings, /*only_stranded=*/true)) {
    response.add_warnings(absl::StrFormat("%s on target %s: %s",
                                          Count(stranded.count, "job"),
                                          stranded.target, stranded.summary));
  }
  *response.mutable_batch() = Describe(batch);
  return response;
}

std::optional<v1::Batch> Jobs::Cancel(uint64_t id, const std::string& reason) {
  const auto found = batches_.find(id);
  if (found == batches_.end()) return std::nullopt;
  Batch& batch = found->second;
  for (auto& [job_id, job] : batch.jobs) {
    jobs_.erase(job_id);
    // A job that never started needs no record: the batch's record implies that
    // it is cancelled.
    if (job.attempt_state == nullptr) continue;
    v1::AttemptOutcome made;
    made.set_launches(job.attempt_state->bookkeeping.last_turn().launches());
    made.set_seconds(job.attempt_state->bookkeeping.last_turn().seconds());
    if (batch.running.contains(job_id)) {
      made.set_launches(made.launches() +
                        job.attempt_state->bookkeeping.launches());
      made.set_seconds(made.seconds() +
                       absl::ToDoubleSeconds(context_.now.steady -
                                             job.attempt_state->started));
      Release(job, 0);
    }
    JobRecord& saved = Save(job, v1::JOB_STATE_CANCELLED);
    if (made.seconds() > 0 || made.launches() > 0)
      *saved.job.mutable_outcome() = std::move(made);
  }
  batch.record.set_outcome(v1::OUTCOME_CANCELLED);
  batch.record.add_reasons(reason);
  return EndBatch(batch);
}

void Jobs::EndIfDone(Batch& batch) {
  ResumePaused(batch);
  if (!batch.jobs.empty()) return;
  judge::Conclude(*batch.spec, batch.bookkeeping, batch.record);
  EndBatch(batch);
}

v1::Batch Jobs::EndBatch(Batch& batch) {
  const uint64_t id = batch.record.id();
  context_.scheduler.queue().RemoveBatch(id);
  groups_.erase(GroupOf(batch.record.owner(), *batch.spec));
  if (!batch.spec->key().empty()) {
    std::string key = KeyDigest(batch.record.owner(), *batch.spec);
    unfinished_keys_.erase(key);
    ended_keys_.Put(std::move(key), id, context_.now.steady);
  }
  v1::Batch ended = std::move(batch.record);
  ended.set_running(0);
  ended.set_ended_ms(std::max(context_.now.unix_ms, ended.submitted_ms()));
  context_.effects.changes.batches.push_back({ended, ""});
  *ended.mutable_spec() = *batch.spec;
  context_.effects.ended_batches.push_back(ended);
  unsaved_.erase(id);
  changed_.erase(id);
  batches_.erase(id);
  return ended;
}

void Jobs::Flush() {
  for (const uint64_t id : std::exchange(unsaved_jobs_, {})) {
    Save(*jobs_.at(id), v1::JOB_STATE_RUNNING);
  }
  for (const uint64_t id : unsaved_) {
    const Batch& batch = batches_.at(id);
    context_.effects.changes.batches.push_back(
        {batch.record, batch.bookkeeping.SerializeAsString()});
  }
  changed_.merge(std::exchange(unsaved_, {}));
  context_.effects.changed_batches.assign(changed_.begin(), changed_.end());
  changed_.clear();
}

}  // namespace samerig::state
