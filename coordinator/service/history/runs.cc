#include "coordinator/service/history/runs.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <limits>
#include <set>

#include "common/base/ids.h"
#include "common/judge/outcome.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/policy/commits.h"
#include "coordinator/service/history/policy/identity.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

// The length that git shortens a hash to. Shorter prefixes collide too often.
constexpr size_t kPrefixDigits = 7;

int64_t PrefixKey(const std::string& project, const std::string& commit) {
  return KeyIn(project,
               {absl::AsciiStrToLower(commit.substr(0, kPrefixDigits))});
}

v1::CommitPlace TakePlace(Transaction& transaction, const v1::Batch& batch,
                          const std::string& commit) {
  const v1::BatchSpec& spec = batch.spec();
  if (auto known = FindPlace(transaction, spec.project(), commit)) {
    return *std::move(known);
  }
  v1::CommitPlace place = spec.place();
  if (place.time_ms() <= 0) place.set_time_ms(batch.submitted_ms());
  place.set_depth(place.depth() & std::numeric_limits<int64_t>::max());
  place.set_first_batch(batch.id());
  if (!commit.empty()) {
    transaction.Run(
        "INSERT INTO commits (first_batch, prefix, commit_id, time_ms, depth) "
        "VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        {batch.id(), PrefixKey(spec.project(), commit), commit, place.time_ms(),
         place.depth()});
  }
  return place;
}

bool IsOfAnotherBranch(Transaction& transaction, const v1::Batch& batch,
                       const v1::Source& base) {
  const std::string& own = batch.spec().branch();
  const std::string& typed = base.description();
  if (typed == "@" + own) return false;
  if (typed.starts_with("@merge-base:")) return typed != "@merge-base:" + own;
  // A base given as a plain folder belongs to no branch, even if a branch has
  // an equal build.
  if (!typed.starts_with('@') && base.commit().empty()) return false;
  std::set<std::string> branches;
  transaction.Each(
      "SELECT branch FROM builds LEFT JOIN sources ON sources.id = "
      "builds.source "
      "WHERE project = $1 AND branch <> '' AND batch < $2 AND "
      "(COALESCE(content, builds.tree) = $3 OR ($4 <> '' AND commit_id = $4))",
      {batch.spec().project(), batch.id(), BuildIdentity(base), base.commit()},
      [&](Row row) { branches.insert(row[0].text()); });
  if (typed.starts_with('@') && branches.contains(typed.substr(1))) return true;
  return !branches.empty() && !branches.contains(own);
}

bool Follows(Transaction& transaction, const v1::Batch& batch,
             const v1::JobSpec& job) {
  const v1::BatchSpec& spec = batch.spec();
  if (IsHeld(spec, job)) return true;
  return !spec.branch().empty() && !IsPullRequest(spec.branch()) &&
         job.against().empty() &&
         !(job.has_base() &&
           IsOfAnotherBranch(transaction, batch, job.base().build()));
}

}  // namespace

v1::CommitPlace PlaceOf(Row row) {
  v1::CommitPlace place;
  place.set_time_ms(row[0].integer);
  place.set_depth(row[1].integer);
  place.set_first_batch(row[2].integer);
  return place;
}

std::optional<v1::CommitPlace> FindPlace(Transaction& transaction,
                                         const std::string& project,
                                         const std::string& commit) {
  std::optional<v1::CommitPlace> place;
  transaction.Each(
      "SELECT time_ms, depth, first_batch, commit_id FROM commits "
      "WHERE prefix = $1 ORDER BY first_batch",
      {PrefixKey(project, commit)}, [&](Row row) {
        if (!place && SameCommit(row[3].bytes, commit)) place = PlaceOf(row);
      });
  return place;
}

void AddRun(Transaction& transaction, const v1::Batch& batch,
            std::span<const v1::JobSpec> jobs) {
  const v1::BatchSpec& spec = batch.spec();
  const std::string& commit = spec.commit().empty() && !jobs.empty()
                                  ? jobs[0].candidate().build().commit()
                                  : spec.commit();
  const v1::CommitPlace place = TakePlace(transaction, batch, commit);
  const bool follows =
      !jobs.empty() && std::ranges::all_of(jobs, [&](const v1::JobSpec& job) {
        return Follows(transaction, batch, job);
      });
  transaction.Run(
      "INSERT INTO runs (id, batch, name, time_ms, commit_id, branch, target, "
      "device_model, project, place_ms, depth, first_batch, follows) "
      "VALUES ($1, $2, $3, $4, $5, $6, '', '', $7, $8, $9, $10, $11) "
      "ON CONFLICT DO NOTHING",
      {sql::KeyOf({BatchName(batch.id())}), batch.id(), spec.name(),
       batch.submitted_ms(), commit, spec.branch(), spec.project(),
       place.time_ms(), place.depth(), place.first_batch(), follows});
}

std::optional<Run> FindRun(Transaction& transaction, uint64_t batch) {
  std::optional<Run> run;
  transaction.Each(
      "SELECT place_ms, depth, first_batch, id, time_ms, project, branch, "
      "commit_id, follows FROM runs WHERE id = $1",
      {sql::KeyOf({BatchName(batch)})}, [&](Row row) {
        run = {.id = row[3].integer,
               .batch = batch,
               .time_ms = row[4].integer,
               .project = row[5].text(),
               .branch = row[6].text(),
               .commit = row[7].text(),
               .place = PlaceOf(row),
               .follows = row[8].integer != 0};
      });
  return run;
}

bool IsLate(Transaction& transaction, const Run& run) {
  return transaction
      .Integer(
          "SELECT id FROM runs WHERE place_ms >= $1 AND "
          "(place_ms, depth, first_batch) > ($1, $2, $3) AND project = $4 "
          "AND branch = $5 AND batch <> 0 LIMIT 1",
          {run.place.time_ms(), run.place.depth(), run.place.first_batch(),
           run.project, run.branch})
      .has_value();
}

void AddJobRun(Transaction& transaction, const Run& run, const v1::Job& job,
               const std::string& device_model, int64_t source) {
  const bool suspect =
      std::ranges::any_of(job.outcome().results(), [](const auto& result) {
        return result.verdict() == v1::VERDICT_SUSPECT;
      });
  transaction.Run(
      "INSERT INTO job_runs "
      "(job_key, batch, job, device_model, source, failed, suspect) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
      {JobKey(run.project, job.spec(), job.spec().target(), run.branch),
       run.batch, job.id(), device_model, source, judge::HasFailed(job),
       suspect});
}

std::optional<JobRun> NewestJobRun(Transaction& transaction, int64_t job_key,
                                   const JobRunFilter& filter) {
  std::optional<JobRun> found;
  transaction.Each(
      "SELECT place_ms, depth, first_batch, runs.batch, job, sources.source, "
      "commit_id, COALESCE(pinned, -1) FROM job_runs "
      "JOIN runs ON runs.batch = job_runs.batch "
      "JOIN sources ON sources.id = job_runs.source "
      "LEFT JOIN trees ON digest = tree "
      "WHERE job_key = $1 AND excluded = 0 AND runs.batch <> $2 "
      "AND ($3 = '' OR job_runs.device_model = $3) "
      "AND ($4 = 0 OR failed = 0) AND ($5 = 0 OR suspect = 0) "
      "ORDER BY place_ms DESC, depth DESC, first_batch DESC, runs.batch DESC",
      {job_key, filter.not_batch, filter.device_model, filter.clean,
       filter.trusted},
      [&](Row row) {
        if (found) return;
        const v1::CommitPlace place = PlaceOf(row);
        const bool stored = row[7].integer >= 0;
        if ((filter.before && ComparePlaces(place, *filter.before) >= 0) ||
            (filter.up_to && ComparePlaces(place, *filter.up_to) > 0) ||
            SameCommit(row[6].bytes, filter.not_commit) ||
            (filter.trusted && !stored)) {
          return;
        }
        found = {.batch = static_cast<uint64_t>(row[3].integer),
                 .job = static_cast<uint64_t>(row[4].integer),
                 .stored = stored};
        transaction.Merge(row[5], found->build);
      });
  return found;
}

}  // namespace samerig::history
