// Helpers for running a job of an earlier batch again, for `rerun`, `profile`
// and `bisect`. They use only what the lab stores, and need none of the
// original submitter's files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "coordinator/client/console/command.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::cli {

// Fetches a batch's report, and switches `lab` to that batch's project.
// FailedPrecondition: the batch is still running.
absl::StatusOr<v1::Report> FetchEndedReport(LabClient& lab, uint64_t batch);

// The jobs that `benchmark` names, else those with a result or failure of that
// label. Empty means any, as does an empty `target`. NotFound: there is none.
absl::StatusOr<std::vector<const v1::Job*>> JobsNamed(
    const v1::Report& report, const std::string& benchmark,
    const std::string& target);

// A job, and its result that worsened most.
struct WorstResult {
  const v1::Job* job = nullptr;
  // Null if the job compared nothing.
  const v1::Result* result = nullptr;
};
// Prefers a result that regressed, then one that gates. Only results of the
// label `benchmark` count, if there are any, and of `variant`, if it is given.
WorstResult WorstResultOf(std::span<const v1::Job* const> jobs,
                          const std::string& benchmark,
                          const std::string& variant = "");

// `job` with that variant as its only candidate, and with no screening.
// NotFound: it has no such variant.
absl::StatusOr<v1::JobSpec> AsPair(v1::JobSpec job, const std::string& variant);

// Returns the job's spec. If the result was compared with a stored baseline,
// that build becomes the base.
v1::JobSpec WithBase(const WorstResult& worst);

// Sets each KEY=VALUE of `env` wherever `job` has that key, else for both
// sides. An empty secret is taken as not given. PermissionDenied: the lab has
// masked a secret that `env` does not replace.
absl::Status SetVariables(const v1::Batch& first,
                          std::span<const std::string> env, v1::JobSpec& job);

// A batch of this one job.
v1::BatchSpec FollowUp(v1::JobSpec job, v1::BatchSpec::Purpose purpose);

}  // namespace samerig::cli
