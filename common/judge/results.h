// From a series to the v1::Result that is stored.
#pragma once

#include <string>

#include "common/judge/series.h"

namespace samerig::judge {

// A result that holds the candidate's values alone, with no comparison.
v1::Result OneSidedResult(const Series& series, v1::Verdict verdict);

// A result from all the pairs of `series` so far. An inconclusive one is unsafe
// unless it rules out a slowdown of `require`.
v1::Result PairedResult(const Series& series, const Rule& rule,
                        v1::Verdict verdict);

// Why an inconclusive result's pairs ended.
enum class Cutoff { kRule, kBudget, kDisturbance };

// Says why `series` is inconclusive and, if it is unsafe, what would decide it.
std::string WhyUndecided(const Series& series, const Rule& rule, Cutoff cutoff);

// "20%", "2.5%".
std::string Percent(double fraction);

}  // namespace samerig::judge
