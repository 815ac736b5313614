// What a comparison can find and what it will cost, before or after it runs.
#pragma once

#include <optional>

#include "common/judge/rule.h"

namespace samerig::judge {

// About how many blocks a new comparison would need to decide an unsafe
// `result`, if its pairs are like these. None if it is safe, if it has no pairs
// of this method, or if kMaxBlocks would not do.
std::optional<int> BlocksToSettle(const v1::Result& result,
                                  const v1::Method& method);

// A gating result under normal noise.
struct NoiseScenario {
  // RobustNoise() of the launches.
  double noise = 0;
  double margin = 0.02;
  // The result's share of false alarms: JobAlpha() divided by the number of the
  // job's gating results.
  double alpha = kResultsAlpha;
  int max_blocks = kDefaultBlocks;
};

// The smallest change that is flagged 9 times in 10. It is never below the
// margin. None if not even a hundredfold one is.
std::optional<double> SmallestDetectableChange(const NoiseScenario& setting);

// The mean number of pairs that an unchanged result takes, if launches are too
// slow for kCheapPairs to apply.
double ExpectedPairs(const NoiseScenario& setting);

}  // namespace samerig::judge
