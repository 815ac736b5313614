// Lists a project's branches. Each pull request counts as a branch, so there
// may be thousands.
#pragma once

#include <absl/status/statusor.h>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

absl::StatusOr<v1::ListBranchesResponse> ListBranches(
    sql::Database& database, const v1::ListBranchesRequest& request);

}  // namespace samerig::history
