// The first half of Review: derives baseline changes and regressions from
// findings, before they are matched with stored ids.
#pragma once

#include <span>
#include <vector>

#include "coordinator/service/history/policy/ledger.h"

namespace samerig::history {

// Only the accepted regressions in `known` are read. A regression that one of
// them closes gets its id; all others are returned without an id.
Ledger Replay(std::vector<Finding> findings,
              std::span<const v1::Regression> known);

}  // namespace samerig::history
