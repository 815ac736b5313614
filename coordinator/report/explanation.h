// Explains a result's verdict, for a terminal. The report must have been
// fetched with its blocks.
#pragma once

#include <string>

#include "common/json/json.h"
#include "coordinator/report/model.h"

namespace samerig::report {

std::string ExplainResult(const Row& row, const v1::Batch& batch, bool color);
// The result as in a report, with `why`, `blocks_to_settle` and `launches`.
Json ExplainResultJson(const Row& row);

}  // namespace samerig::report
