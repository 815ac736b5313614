// Reading batches, jobs and logs from a Store.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>
#include <map>

#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/compression.h"
#include "coordinator/service/store/store.h"

namespace samerig::store {
namespace {

using sql::Row;
using sql::Transaction;

constexpr uint32_t kDefaultBatches = 50;
constexpr int kJobsPerQuery = 128;
constexpr uint64_t kNoLimit = std::numeric_limits<int64_t>::max();

absl::Status NoSuchBatch(uint64_t batch) {
  return absl::NotFoundError(absl::StrCat("there is no batch ",
                                          BatchName(batch),
                                          "; `samerig batches` lists them"));
}

v1::Batch BatchOf(Transaction& transaction, Row row) {
  v1::Batch batch;
  transaction.Merge(row[0], batch);
  transaction.Merge(row[1], *batch.mutable_spec());
  return batch;
}

bool HasLabel(const v1::AttemptOutcome& outcome, const std::string& label) {
  const auto has = [&](const auto& list) {
    return std::any_of(list.begin(), list.end(), [&](const auto& each) {
      return each.benchmark() == label;
    });
  };
  return has(outcome.results()) || has(outcome.failures()) ||
         has(outcome.skipped());
}

// Keeps the samples of `label`. The label may have been renamed since the
// benchmark printed it, so a metric's only sample is kept too.
void KeepSamplesOf(const std::string& label, v1::Block& block) {
  for (v1::Launch& launch : *block.mutable_launches()) {
    absl::flat_hash_map<absl::string_view, int> uses;
    for (const v1::Sample& sample : launch.samples()) ++uses[sample.metric()];
    google::protobuf::RepeatedPtrField<v1::Sample> kept;
    for (const v1::Sample& sample : launch.samples()) {
      if (sample.benchmark() == label || uses[sample.metric()] == 1)
        *kept.Add() = sample;
    }
    launch.mutable_samples()->Swap(&kept);
  }
}

// Returns how many bytes were read. An empty `label` keeps every sample.
absl::StatusOr<size_t> AddBlocks(Transaction& transaction,
                                 files::Decompressor& decompressor,
                                 const std::string& label, v1::Job& job) {
  size_t size = 0;
  absl::Status status;
  transaction.Each(
      "SELECT zstd_block FROM blocks WHERE job = $1 AND attempt = $2 "
      "ORDER BY sequence",
      {job.id(), job.attempt()}, [&](Row row) {
        std::string block;
        status.Update(
            decompressor.Add(row[0].bytes, [&](absl::string_view piece) {
              absl::StrAppend(&block, piece);
              return absl::OkStatus();
            }));
        v1::Block& added = *job.add_blocks();
        transaction.Merge(sql::Bytes(block), added);
        if (!label.empty()) KeepSamplesOf(label, added);
        size += block.size();
      });
  RETURN_IF_ERROR(Annotate(status, absl::StrCat("a block of job ", job.id())));
  return size;
}

// Adds to `jobs`, which are by rising id, the profiles that later batches took
// of them.
void AddProfiles(Transaction& transaction,
                 std::vector<std::pair<v1::Job, size_t>>& jobs) {
  if (jobs.empty()) return;
  // The newest profile of each job and variant.
  std::map<uint64_t, std::map<std::string, v1::Profile>> profiles;
  transaction.Each(
      "SELECT profile_of, batch, spec, outcome FROM jobs WHERE profile_of <> 0 "
      "AND profile_of BETWEEN $1 AND $2 ORDER BY id",
      {jobs.front().first.id(), jobs.back().first.id()}, [&](Row row) {
        v1::JobSpec spec;
        v1::AttemptOutcome outcome;
        transaction.Merge(row[2], spec);
        transaction.Merge(row[3], outcome);
        if (!outcome.has_profile()) return;
        const std::string& variant = spec.candidate().variant();
        v1::Profile& profile = profiles[row[0].integer][variant];
        profile = std::move(*outcome.mutable_profile());
        profile.set_batch(row[1].integer);
        profile.set_variant(variant);
      });
  for (auto& [job, size] : jobs) {
    for (auto& [variant, profile] : profiles[job.id()]) {
      size += profile.ByteSizeLong();
      *job.add_profiles() = std::move(profile);
    }
  }
}

// Returns the next kJobsPerQuery jobs after `after_job`, each with its size in
// bytes.
std::vector<std::pair<v1::Job, size_t>> SomeJobs(Transaction& transaction,
                                                 const v1::Batch& batch,
                                                 uint64_t after_job) {
  std::vector<std::pair<v1::Job, size_t>> jobs;
  transaction.Each(
      "SELECT id, ended, state, spec, outcome FROM jobs "
      "WHERE batch = $1 AND id > $2 ORDER BY id LIMIT $3",
      {batch.id(), after_job, kJobsPerQuery}, [&](Row row) {
        auto& [job, size] = jobs.emplace_back();
        job.set_id(row[0].integer);
        job.set_batch(batch.id());
        job.set_state(v1::JOB_STATE_WAITING);
        transaction.Merge(row[2], job);
        transaction.Merge(row[3], *job.mutable_spec());
        if (!row[4].bytes.empty() || job.state() == v1::JOB_STATE_DONE) {
          transaction.Merge(row[4], *job.mutable_outcome());
        }
        if (row[1].integer == 0 && batch.outcome() != v1::OUTCOME_RUNNING) {
          job.set_state(v1::JOB_STATE_CANCELLED);
          job.set_ended_ms(batch.ended_ms());
        }
        size = row[2].bytes.size() + row[3].bytes.size() + row[4].bytes.size();
      });
  AddProfiles(transaction, jobs);
  return jobs;
}

absl::StatusOr<std::vector<v1::Job>> JobsOf(
    Transaction& transaction, const v1::Batch& batch, bool with_blocks,
    uint64_t after_job, size_t max_bytes, const std::string& benchmark = "") {
  files::Decompressor decompressor;
  std::vector<v1::Job> jobs;
  size_t bytes = 0;
  while (true) {
    auto some = SomeJobs(transaction, batch, after_job);
    for (auto& [job, size] : some) {
      after_job = job.id();
      const bool whole = benchmark.empty() || job.spec().name() == benchmark;
      if (!whole && !HasLabel(job.outcome(), benchmark)) continue;
      if (with_blocks) {
        ASSIGN_OR_RETURN(
            const size_t more,
            AddBlocks(transaction, decompressor, whole ? "" : benchmark, job));
        bytes += more;
      }
      bytes += size;
      jobs.push_back(std::move(job));
      if (bytes > max_bytes) return jobs;
    }
    if (some.size() < kJobsPerQuery) return jobs;
  }
}

// The jobs that `benchmark` names, or else those with a result of that label.
absl::StatusOr<absl::flat_hash_set<uint64_t>> JobsNamed(
    Transaction& transaction, uint64_t batch, const std::string& benchmark) {
  absl::flat_hash_set<uint64_t> jobs;
  transaction.Each("SELECT id FROM jobs WHERE batch = $1 AND name = $2",
                   {batch, benchmark},
                   [&](Row row) { jobs.insert(row[0].integer); });
  if (!jobs.empty()) return jobs;
  std::vector<std::string> names;
  transaction.Each("SELECT id, name, outcome FROM jobs WHERE batch = $1",
                   {batch}, [&](Row row) {
                     v1::AttemptOutcome outcome;
                     transaction.Merge(row[2], outcome);
                     if (HasLabel(outcome, benchmark)) {
                       jobs.insert(row[0].integer);
                     }
                     names.push_back(row[1].text());
                   });
  if (!jobs.empty()) return jobs;
  const std::optional<std::string> nearest = Nearest(benchmark, names);
  return absl::NotFoundError(absl::StrCat(
      BatchName(batch), " has no benchmark ", Quote(benchmark), "; ",
      nearest ? absl::StrCat("did you mean ", Quote(*nearest), "?")
              : absl::StrCat("`samerig report ", BatchName(batch),
                             "` lists them")));
}

// Queues the pieces that were stored since the cursor last looked.
absl::Status ListPieces(Transaction& transaction,
                        const v1::ReadLogsRequest& request, LogCursor& cursor) {
  const auto dropped = transaction.Integer(
      "SELECT logs_dropped FROM batches WHERE id = $1", {request.batch()});
  if (!dropped) return NoSuchBatch(request.batch());
  if (*dropped != 0) {
    return absl::NotFoundError(absl::StrCat(
        "`gc` has dropped the logs of ", BatchName(request.batch()),
        "; its results remain, in `samerig report`"));
  }
  absl::flat_hash_set<uint64_t> jobs;
  if (!request.benchmark().empty()) {
    ASSIGN_OR_RETURN(
        jobs, JobsNamed(transaction, request.batch(), request.benchmark()));
  }
  absl::flat_hash_map<uint64_t, std::pair<int64_t, int64_t>> received;
  for (const v1::LogPosition& position : request.after()) {
    received[position.job()] = {position.attempt(), position.sequence()};
  }
  transaction.Each(
      "SELECT logs.id, job, attempt, sequence, name, target FROM logs "
      "JOIN jobs ON jobs.id = job WHERE logs.batch = $1 AND logs.id > $2 "
      "ORDER BY job, attempt, sequence",
      {request.batch(), cursor.listed}, [&](Row row) {
        cursor.listed = std::max(cursor.listed, row[0].integer);
        const uint64_t job = row[1].integer;
        if (!jobs.empty() && !jobs.contains(job)) return;
        if (std::pair(row[2].integer, row[3].integer) <= received[job]) return;
        LogCursor::Piece& piece = cursor.pending.emplace_back();
        piece.id = row[0].integer;
        piece.header.mutable_position()->set_job(job);
        piece.header.mutable_position()->set_attempt(row[2].integer);
        piece.header.mutable_position()->set_sequence(row[3].integer);
        piece.header.set_name(row[4].text());
        piece.header.set_target(row[5].text());
      });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Batch> FindBatch(Transaction& transaction, uint64_t id) {
  absl::StatusOr<v1::Batch> batch = NoSuchBatch(id);
  transaction.Each(
      "SELECT state, spec FROM batches JOIN batch_specs USING (id) "
      "WHERE id = $1",
      {id}, [&](Row row) { batch = BatchOf(transaction, row); });
  return batch;
}

v1::Job FindJob(Transaction& transaction, uint64_t id) {
  v1::Job job;
  transaction.Each("SELECT state, spec, outcome FROM jobs WHERE id = $1", {id},
                   [&](Row row) {
                     transaction.Merge(row[0], job);
                     transaction.Merge(row[1], *job.mutable_spec());
                     transaction.Merge(row[2], *job.mutable_outcome());
                   });
  return job;
}

absl::StatusOr<v1::Batch> Store::ReadBatch(uint64_t batch) {
  return database_->Get(
      [&](Transaction& transaction) { return FindBatch(transaction, batch); });
}

absl::StatusOr<std::vector<v1::Batch>> Store::ListBatches(
    const v1::ListBatchesRequest& request) {
  const uint64_t before =
      request.before() == 0 ? kNoLimit : std::min(request.before(), kNoLimit);
  return database_->Get([&](Transaction& transaction) {
    std::vector<v1::Batch> batches;
    transaction.Each(
        absl::StrCat(
            "SELECT state, spec FROM batches JOIN batch_specs USING (id) "
            "WHERE id < $1 AND ($2 = '' OR owner = $2) "
            "AND ($3 = '' OR branch = $3) AND ($5 = 0 OR project = $6)",
            request.only_running()
                ? absl::StrCat(" AND outcome = ", v1::OUTCOME_RUNNING)
                : "",
            " ORDER BY id DESC LIMIT $4"),
        {before, request.owner(), request.branch(),
         request.limit() == 0 ? kDefaultBatches : request.limit(),
         request.has_project(), request.project()},
        [&](Row row) { batches.push_back(BatchOf(transaction, row)); });
    return absl::StatusOr<std::vector<v1::Batch>>(std::move(batches));
  });
}

absl::StatusOr<v1::Report> Store::ReadReport(uint64_t batch, bool with_blocks) {
  return database_->Get(
      [&](Transaction& transaction) -> absl::StatusOr<v1::Report> {
        v1::Report report;
        ASSIGN_OR_RETURN(*report.mutable_batch(),
                         FindBatch(transaction, batch));
        ASSIGN_OR_RETURN(auto jobs, JobsOf(transaction, report.batch(),
                                           with_blocks, 0, kNoLimit));
        for (v1::Job& job : jobs) *report.add_jobs() = std::move(job);
        return report;
      });
}

absl::StatusOr<std::vector<v1::Job>> Store::ReadJobs(
    uint64_t batch, bool with_blocks, uint64_t after_job, size_t max_bytes,
    const std::string& benchmark) {
  return database_->Get(
      [&](Transaction& transaction) -> absl::StatusOr<std::vector<v1::Job>> {
        ASSIGN_OR_RETURN(const v1::Batch found, FindBatch(transaction, batch));
        return JobsOf(transaction, found, with_blocks, after_job, max_bytes,
                      benchmark);
      });
}

absl::StatusOr<std::vector<v1::ReadLogsResponse>> Store::ReadLogs(
    const v1::ReadLogsRequest& request, LogCursor& cursor, size_t max_bytes) {
  if (cursor.pending.empty()) {
    LogCursor next;
    RETURN_IF_ERROR(database_->Read([&](Transaction& transaction) {
      next = cursor;
      return ListPieces(transaction, request, next);
    }));
    cursor = std::move(next);
  }
  std::vector<v1::ReadLogsResponse> pieces;
  if (cursor.pending.empty()) return pieces;
  RETURN_IF_ERROR(database_->Read([&](Transaction& transaction) {
    pieces.clear();
    size_t bytes = 0;
    for (const LogCursor::Piece& piece : cursor.pending) {
      v1::ReadLogsResponse& response = pieces.emplace_back(piece.header);
      transaction.Each("SELECT data FROM logs WHERE id = $1 AND batch = $2",
                       {piece.id, request.batch()},
                       [&](Row row) { response.set_data(row[0].text()); });
      bytes += response.ByteSizeLong();
      if (bytes > max_bytes) break;
    }
    return absl::OkStatus();
  }));
  cursor.pending.erase(cursor.pending.begin(),
                       cursor.pending.begin() + pieces.size());
  return pieces;
}

}  // namespace samerig::store
