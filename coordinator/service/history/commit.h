// Updates history as part of each of the lab's database commits.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>

#include "coordinator/service/store/store.h"

namespace samerig::history {

// Like Store::Commit, but also writes the resulting points, baselines,
// regressions and events in the same transaction. Returns the final outcome of
// each batch that ended, because an open regression can change that outcome.
absl::StatusOr<std::map<uint64_t, v1::Outcome>> Commit(
    store::Store& store, const store::Writes& writes);

// Rebuilds the history of batches stored under schema 1, which had no projects
// or baselines, from their outcomes. Call it once the store is the leader.
// Later calls do nothing.
absl::Status Upgrade(store::Store& store, int64_t now_ms);

}  // namespace samerig::history
