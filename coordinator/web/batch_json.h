// What the page of one batch reads.
#pragma once

#include "common/json/json.h"
#include "coordinator/web/source.h"

namespace samerig::web {

// The JSON report, plus a `layout` that orders and groups its rows as the other
// formats do.
absl::StatusOr<Json> BatchPageJson(Source& source, uint64_t batch);

// Small enough to ask for every second.
absl::StatusOr<Json> ProgressJson(Source& source, uint64_t batch);

// The end of each attempt's log. An empty `target` means any.
absl::StatusOr<Json> LogsJson(Source& source, uint64_t batch,
                              const std::string& job,
                              const std::string& target);

}  // namespace samerig::web
