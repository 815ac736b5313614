// Each ordinary batch's position in its branch, and how its jobs went there. An
// ordinary batch is one with no special purpose, such as a bisection.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::history {

// An ordinary batch, as history records it.
struct Run {
  int64_t id = 0;
  uint64_t batch = 0;
  int64_t time_ms = 0;
  std::string project;
  std::string branch;
  std::string commit;
  v1::CommitPlace place;
  // The run counts towards its branch's baselines and regressions. False if,
  // for example, it was judged against another branch.
  bool follows = false;
};

// Reads `place_ms, depth, first_batch` from the start of a row.
v1::CommitPlace PlaceOf(sql::Row row);

// The position that a commit was given when it was first submitted.
std::optional<v1::CommitPlace> FindPlace(sql::Transaction& transaction,
                                         const std::string& project,
                                         const std::string& commit);

// Records a new ordinary batch. `batch` includes its spec, and `jobs` holds one
// job for each target. Repeating a call changes nothing.
void AddRun(sql::Transaction& transaction, const v1::Batch& batch,
            std::span<const v1::JobSpec> jobs);

// None for a batch that stays out of history.
std::optional<Run> FindRun(sql::Transaction& transaction, uint64_t batch);

// Whether a newer commit of its branch has been submitted.
bool IsLate(sql::Transaction& transaction, const Run& run);

// Records a job that gave results. `source` is its candidate's row in
// `sources`.
void AddJobRun(sql::Transaction& transaction, const Run& run,
               const v1::Job& job, const std::string& device_model,
               int64_t source);

struct JobRun {
  uint64_t batch = 0;
  uint64_t job = 0;
  v1::Source build;
  // `gc` has not dropped the build.
  bool stored = false;
};

// An empty field does not filter.
struct JobRunFilter {
  std::string device_model;
  // `before` keeps only runs of earlier commits. `up_to` also keeps runs of
  // that commit.
  std::optional<v1::CommitPlace> before;
  std::optional<v1::CommitPlace> up_to;
  uint64_t not_batch = 0;
  std::string not_commit;
  // Keeps only runs with no failure.
  bool clean = false;
  // Keeps only runs fit to be a baseline: the build is stored, and no result
  // was left as `suspect`.
  bool trusted = false;
};

// The run of the newest commit that passes the filter.
std::optional<JobRun> NewestJobRun(sql::Transaction& transaction,
                                   int64_t job_key, const JobRunFilter& filter);

}  // namespace samerig::history
