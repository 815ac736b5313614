// Supplies an attempt that has `against` with the past values to screen its
// candidate by, and the baseline builds to compare it with.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::history {

// Where an attempt runs.
struct Hardware {
  std::string machine;
  std::string device_model;
  std::string driver;
};

// Reads the history of the job's `against` branch, for its suite, target and
// device model. Other machines' values are left out once this machine has
// enough of its own.
absl::StatusOr<v1::GetBaselinesResponse> GetBaselines(
    sql::Database& database, const v1::Assignment& assignment,
    const Hardware& hardware, const v1::GetBaselinesRequest& request);

}  // namespace samerig::history
