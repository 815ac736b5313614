#pragma once

#include <absl/status/status.h>

#include "coordinator/service/sql/database.h"

namespace samerig::history {

// Bounds the table of builds: of those whose files `gc` has dropped, each
// project keeps the newest kDroppedBuildsKept. A `@REF` to a deleted row is
// then an error, and never resolves to another build.
absl::Status ForgetBuilds(sql::Database& database);

}  // namespace samerig::history
