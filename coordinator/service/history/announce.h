// Queues webhook events about regressions and failed batches.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// Queues events for the project's regressions whose state `batch` changed, one
// event for each branch and state. Pass null for changes that a user made.
// Returns those regressions; a second call finds none.
std::vector<v1::Regression> AnnounceChanges(sql::Transaction& transaction,
                                            const std::string& project,
                                            const v1::Batch* batch,
                                            int64_t now_ms);

// Queues the event for a failed batch. `batch` must include its spec.
void AnnounceFailure(sql::Transaction& transaction, const v1::Batch& batch);

}  // namespace samerig::history
