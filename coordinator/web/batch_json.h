// What the page of one batch reads.
#pragma once

#include "coordinator/report/json.h"
#include "coordinator/web/source.h"

namespace samerig::web {

// The JSON report, and how every other format arranges it.
absl::StatusOr<report::Json> BatchPageJson(Source& source, uint64_t batch);

// Small enough to ask for every second.
absl::StatusOr<report::Json> ProgressJson(Source& source, uint64_t batch);

// The end of each attempt's log. An empty `target` means any.
absl::StatusOr<report::Json> LogsJson(Source& source, uint64_t batch,
                                      const std::string& job,
                                      const std::string& target);

}  // namespace samerig::web
