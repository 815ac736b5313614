// Replays suites of benchmarks on traces of noise.
#pragma once

#include <vector>

#include "tests/bench/replay/drive.h"
#include "tests/bench/replay/recordings.h"

namespace samerig::replay {

// Shares are in percent, and launches count both sides and the warm-up.
struct SuiteFigures {
  // With no change. The first three are shares of suites, and the others are
  // per benchmark.
  Mean not_passed;
  Mean median_of_three_alarms;
  Mean u_test_alarms;
  Mean launches;
  Mean inconclusive;
  Mean holding_zero;
  // With the candidate slower by 20%, by 10%, and by 1.5 margins.
  Mean launches_to_flag;
  Mean flagged_at_20;
  Mean passed_at_20;
  Mean passed_at_10;
  Mean flagged_near_margin;
  // With the candidate 1.2 times as fast.
  Mean improved;
  // The share of suites flagged as a group when every benchmark is slower by
  // 0.6 margins.
  Mean groups_flagged;
};

// Replays `suites` suites of kSuiteSize benchmarks with no change, and a tenth
// as many with each change. The seed is fixed.
SuiteFigures MeasureSuites(const std::vector<Trace>& traces, double margin,
                           int suites);

}  // namespace samerig::replay
