#pragma once

#include <absl/status/status.h>

#include "coordinator/service/server/options.h"

namespace samerig::server {

// Waits as a standby until it becomes the leader, and then serves. Returns OK
// when told to stop, and an error if it can no longer lead. Call it before
// starting any thread.
absl::Status RunCoordinator(const Options& options);

// `--move-from-sqlite`. The SQLite file is kept, in the subfolder `moved`.
absl::Status MoveFromSqlite(const Options& options);

}  // namespace samerig::server
