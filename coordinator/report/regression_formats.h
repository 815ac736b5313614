// Regressions and the moves of baselines, as text and JSON.
#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"
#include "coordinator/report/text_table.h"
#include "samerig/v1/history.pb.h"

namespace samerig::report {

Json RegressionJson(const v1::Regression& regression);
Json MoveJson(const v1::BaselineMove& move);

TextTable RegressionTable(const v1::ListRegressionsResponse& list);

// Tells the user what accepting the regression did, and whether a further
// slowdown remains.
std::string AcceptanceText(const v1::Regression& regression);

// Returns sentences about the batch's effect on its branch: the regressions
// that it opened, fixed or was failed by, the baselines that it moved, and
// whether it is excluded from history.
std::vector<std::string> BranchNotes(const v1::Report& report);

}  // namespace samerig::report
