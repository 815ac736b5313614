// Reads calibrations and job durations that past batches recorded.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"
#include "samerig/v1/lab.pb.h"

namespace samerig::history {

// Returns, by machine, the noise of each device in its latest calibration
// batch.
absl::StatusOr<std::map<std::string, std::vector<v1::Calibration>>>
ReadCalibrations(sql::Database& database);

absl::StatusOr<v1::EstimateJobsResponse> EstimateJobs(
    sql::Database& database, const v1::EstimateJobsRequest& request);

}  // namespace samerig::history
