#include "coordinator/service/history/commit.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/status.h"
#include "common/judge/regressions.h"
#include "coordinator/service/history/announce.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/findings.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/ledgers.h"
#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/record.h"
#include "coordinator/service/history/runs.h"
#include "samerig/v1/bookkeeping.pb.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

bool IsOrdinary(const v1::Batch& batch) {
  return batch.spec().purpose() == v1::BatchSpec::PURPOSE_UNSPECIFIED;
}

void RecordSubmissions(Transaction& transaction,
                       const state::Changes& changes) {
  std::map<uint64_t, BatchSources> sources;
  for (const state::BatchRecord& record : changes.new_batches) {
    sources.emplace(record.batch.id(), BatchSources(record.batch));
  }
  v1::JobSpec spec;
  for (const state::NewJob& job : changes.new_jobs) {
    const auto own = sources.find(job.batch);
    if (own == sources.end()) continue;
    spec.Clear();
    transaction.Merge(sql::Bytes(job.spec), spec);
    own->second.Add(spec);
  }
  for (const state::BatchRecord& record : changes.new_batches) {
    const BatchSources& own = sources.at(record.batch.id());
    if (IsOrdinary(record.batch)) {
      AddRun(transaction, record.batch, own.first_jobs());
    }
    own.Write(transaction);
  }
}

// Records a missing result for each benchmark that has a baseline on the branch
// but has been removed from its suite.
void RecordRemoved(Transaction& transaction, const v1::Batch& batch,
                   const Run& run) {
  const v1::BatchSpec& spec = batch.spec();
  const std::set<std::string> suites(spec.whole_suites().begin(),
                                     spec.whole_suites().end());
  if (suites.empty()) return;
  std::set<int64_t> ran;
  // By suite and target.
  std::map<std::pair<std::string, std::string>, v1::Source> builds;
  transaction.Each(
      "SELECT spec FROM jobs WHERE batch = $1", {batch.id()}, [&](Row row) {
        v1::JobSpec job;
        transaction.Merge(row[0], job);
        if (!IsHeld(spec, job) || !suites.contains(job.suite())) return;
        ran.insert(JobKey(run.project, job, job.target(), run.branch));
        builds[{job.suite(), job.target()}] = job.candidate().build();
      });
  if (builds.empty()) return;
  std::set<std::string> skipped;
  for (const v1::Skip& skip : spec.skipped()) skipped.insert(skip.benchmark());
  std::map<int64_t, v1::Source> removed;
  transaction.Each(
      "SELECT series.id, job_key, job_name, suite, target FROM baselines "
      "JOIN series ON series.id = baselines.series "
      "WHERE project = $1 AND baselines.branch = $2 AND live = 1",
      {run.project, run.branch}, [&](Row row) {
        const auto build = builds.find({row[3].text(), row[4].text()});
        if (build != builds.end() && !ran.contains(row[1].integer) &&
            !skipped.contains(row[2].text())) {
          removed[row[0].integer] = build->second;
        }
      });
  Ledgers ledgers(transaction, run.project,
                  {.batch = run.batch, .now_ms = batch.ended_ms()});
  Finding finding = {.held = true, .missing = true};
  finding.run.set_batch(run.batch);
  for (auto& [series, build] : removed) {
    build.set_commit(run.commit);
    WriteFinding(transaction,
                 {.series = series,
                  .build = WriteSource(transaction, build),
                  .base = WriteSource(transaction, {})},
                 finding);
    ledgers.Review(series);
  }
}

// A group that regressed as a whole opens a regression for each of its results.
void RecordGroups(Transaction& transaction, const v1::Batch& batch,
                  const Run& run) {
  if (!run.follows ||
      std::ranges::none_of(batch.groups(), &v1::GroupVerdict::regressed))
    return;
  std::vector<std::tuple<int64_t, uint64_t, std::string, std::string>> rows;
  transaction.Each(
      "SELECT series.id, job, label, metric FROM findings "
      "JOIN series ON series.id = findings.series "
      "JOIN benchmarks ON benchmarks.id = benchmark "
      "WHERE batch = $1 AND paired = 1 ORDER BY job, label, metric",
      {batch.id()}, [&](Row row) {
        rows.emplace_back(row[0].integer, row[1].integer, row[2].text(),
                          row[3].text());
      });
  Ledgers ledgers(transaction, run.project,
                  {.batch = run.batch, .now_ms = batch.ended_ms()});
  v1::Job job;
  for (const auto& [series, id, label, metric] : rows) {
    if (job.id() != id) job = store::FindJob(transaction, id);
    for (const v1::Result& result : job.outcome().results()) {
      if (result.benchmark() == label && result.metric() == metric &&
          judge::RegressedWithItsGroup(batch, job.spec(), result)) {
        MarkRegressed(transaction, series, batch.id(), result);
        ledgers.Review(series);
      }
    }
  }
}

// Records which regressions concern the batch, and returns how many of them
// keep it from passing.
uint32_t LinkRegressions(Transaction& transaction, const Run& run) {
  uint32_t holding = 0;
  std::vector<uint64_t> linked;
  transaction.Each(
      "SELECT regression FROM regressions WHERE project = $1 AND branch = $2",
      {run.project, run.branch}, [&](Row row) {
        v1::Regression regression;
        transaction.Merge(row[0], regression);
        const bool holds = HoldsBack(regression, run.place);
        if (holds) ++holding;
        if (holds || regression.fixed().batch() == run.batch ||
            std::ranges::count(regression.batches(), run.batch) > 0) {
          linked.push_back(regression.id());
        }
      });
  for (const uint64_t id : linked) {
    transaction.Run(
        "INSERT INTO batch_regressions (batch, regression) VALUES ($1, $2) "
        "ON CONFLICT DO NOTHING",
        {run.batch, id});
  }
  return holding;
}

v1::Outcome EndBatch(Transaction& transaction, const v1::Batch& ended) {
  ReleaseTrees(transaction, ended.id());
  const std::optional<Run> run = FindRun(transaction, ended.id());
  if (!run || run->branch.empty()) return ended.outcome();
  v1::Batch batch = store::FindBatch(transaction, ended.id()).value_or(ended);
  if (batch.outcome() != v1::OUTCOME_CANCELLED) {
    RecordRemoved(transaction, batch, *run);
    RecordGroups(transaction, batch, *run);
  }
  judge::ApplyOpenRegressions(LinkRegressions(transaction, *run), batch);
  store::ReplaceBatch(transaction, batch);
  AnnounceChanges(transaction, run->project, &batch, batch.ended_ms());
  if (batch.outcome() == v1::OUTCOME_FAILED)
    AnnounceFailure(transaction, batch);
  return batch.outcome();
}

void UpgradeBatch(Transaction& transaction, const v1::Batch& batch) {
  BatchSources sources(batch);
  std::vector<std::pair<v1::Job, v1::JobBookkeeping>> done;
  transaction.Each(
      "SELECT state, spec, outcome, bookkeeping FROM jobs WHERE batch = $1 "
      "ORDER BY "
      "id",
      {batch.id()}, [&](Row row) {
        auto& [job, bookkeeping] = done.emplace_back();
        transaction.Merge(row[0], job);
        transaction.Merge(row[1], *job.mutable_spec());
        transaction.Merge(row[2], *job.mutable_outcome());
        transaction.Merge(row[3], bookkeeping);
        sources.Add(job.spec());
        if (job.state() != v1::JOB_STATE_DONE) done.pop_back();
      });
  AddRun(transaction, batch, sources.first_jobs());
  for (const auto& [job, bookkeeping] : done) {
    RecordJob(transaction, {.job = job,
                            .batch = batch.spec(),
                            .device_model = bookkeeping.device_model(),
                            .inherited = true});
  }
}

std::vector<int64_t> Column(Transaction& transaction, absl::string_view query) {
  std::vector<int64_t> cells;
  transaction.Each(query, {},
                   [&](Row row) { cells.push_back(row[0].integer); });
  return cells;
}

}  // namespace

absl::StatusOr<std::map<uint64_t, v1::Outcome>> Commit(
    store::Store& store, const store::Writes& writes) {
  const state::Changes& changes = writes.changes;
  std::map<uint64_t, v1::Outcome> outcomes;
  RETURN_IF_ERROR(store.Commit(writes, [&](Transaction& transaction) {
    RecordSubmissions(transaction, changes);
    for (const state::JobRecord& record : changes.jobs) {
      if (record.job.state() != v1::JOB_STATE_DONE || !record.batch_spec)
        continue;
      RecordJob(transaction, {.job = record.job,
                              .batch = *record.batch_spec,
                              .device_model = record.device_model});
    }
    for (const state::BatchRecord& record : changes.batches) {
      if (record.batch.outcome() == v1::OUTCOME_RUNNING) continue;
      outcomes[record.batch.id()] = EndBatch(transaction, record.batch);
    }
    for (const std::string& name : changes.removed_machines) {
      ForgetCalibrations(transaction, name);
    }
  }));
  return outcomes;
}

absl::Status Upgrade(store::Store& store, int64_t now_ms) {
  return store.database().Write([&](Transaction& transaction) -> absl::Status {
    const std::vector<int64_t> batches =
        Column(transaction, "SELECT id FROM batches_to_upgrade ORDER BY id");
    if (batches.empty()) return absl::OkStatus();
    // Schema 1 stored no suite in a series' key and no workload for a point, so
    // measured history is deleted and rebuilt.
    transaction.Run(
        "DELETE FROM points WHERE run IN (SELECT id FROM runs WHERE batch <> "
        "0)");
    transaction.Run("DELETE FROM series WHERE imported = 0");
    transaction.Run("DELETE FROM runs WHERE batch <> 0");
    for (const int64_t id : batches) {
      ASSIGN_OR_RETURN(const v1::Batch batch,
                       store::FindBatch(transaction, id));
      if (IsOrdinary(batch)) UpgradeBatch(transaction, batch);
    }
    Ledgers ledgers(transaction, "", {.now_ms = now_ms});
    for (const int64_t series :
         Column(transaction, "SELECT DISTINCT series FROM findings")) {
      ledgers.Review(series);
    }
    transaction.Run("DELETE FROM batches_to_upgrade");
    return absl::OkStatus();
  });
}

}  // namespace samerig::history
