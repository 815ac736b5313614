// Lists and accepts regressions, and excludes batches. history.proto gives the
// meaning of each request.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

absl::StatusOr<v1::ListProjectsResponse> ListProjects(sql::Database& database);

absl::StatusOr<v1::ListRegressionsResponse> ListRegressions(
    sql::Database& database, const v1::ListRegressionsRequest& request);

// The job's secrets are not masked. NotFound: there is no such regression.
absl::StatusOr<v1::GetRegressionResponse> GetRegression(sql::Database& database,
                                                        uint64_t id);

// `actor` is the name of a token.
absl::StatusOr<v1::AcceptRegressionsResponse> AcceptRegressions(
    sql::Database& database, const v1::AcceptRegressionsRequest& request,
    const std::string& actor, int64_t now_ms);

absl::StatusOr<v1::ListImprovementsResponse> ListImprovements(
    sql::Database& database, const v1::ListImprovementsRequest& request);

absl::StatusOr<v1::ExcludeBatchResponse> ExcludeBatch(
    sql::Database& database, const v1::ExcludeBatchRequest& request,
    int64_t now_ms);

// Fills in the `regressions` and `moves` of a report that has its batch.
absl::Status AddToReport(sql::Database& database, v1::Report& report);

// A job that was judged against baselines has no base of its own. This sets its
// base to the baseline of its first regressed result, or else of its first
// result.
void ShowBaseline(v1::Job& job);

}  // namespace samerig::history
