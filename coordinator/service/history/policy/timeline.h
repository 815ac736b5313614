// A series' findings in commit order, and where in them a slowdown began.
#pragma once

#include <span>
#include <vector>

#include "coordinator/service/history/policy/ledger.h"

namespace samerig::history {

// Orders runs by commit position, and then by batch.
bool Earlier(const v1::BranchBuild& a, const v1::BranchBuild& b);
bool SamePlace(const Finding& a, const Finding& b);

// Sorts findings into commit order, with inherited ones first. Drops repeat
// runs of a commit that were submitted after a newer commit, so that they
// cannot move a baseline.
std::vector<Finding> BuildTimeline(std::vector<Finding> findings);

double ValueOf(const Finding& finding);
// How much worse `value` is than `level`, on the scale of judge::Loss.
double LossFrom(double level, double value, v1::Better better);

// Returns the last run of an earlier commit that gave the result, or null. Here
// and below, `timeline` is sorted by commit, and the findings passed are
// elements of it.
const Finding* LastBefore(std::span<const Finding> timeline,
                          const Finding& finding);

// Whether another run of the finding's commit regressed under another workload
// or driver. Good results for such a commit neither fix a regression nor move
// the baseline, since that would forgive the slowdown.
bool RegressedUnderOtherConditions(std::span<const Finding> timeline,
                                   const Finding& finding);

// Returns the first run that had the slowdown which `confirmed` shows. Earlier
// runs may have had it unnoticed, if they had no base or were inconclusive. If
// `settled` is not null, only runs after it are considered.
const Finding& FirstWithSlowdown(std::span<const Finding> timeline,
                                 const Finding& confirmed,
                                 const Finding* settled);

}  // namespace samerig::history
