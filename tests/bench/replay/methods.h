// The ways of comparing two builds that the replay sets side by side.
#pragma once

#include <span>
#include <vector>

#include "common/stats/shuffle.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::replay {

inline constexpr size_t kSuiteSize = 100;

// One benchmark of a suite.
struct Trial {
  // Launches take these values in turn from `start`, whatever their side, and
  // wrap at the end.
  std::span<const double> noise;
  size_t start = 0;
  // The candidate's values are multiplied by this.
  double factor = 1;
  double margin = 0;
};

// Launches the base three times and then the candidate. Returns whether the
// candidate's median is slower by more than the margin.
bool MedianOfThreeFlags(const Trial& trial);

// Launches the base ten times and then the candidate. Returns whether a
// Mann-Whitney U test at 0.05 finds the candidate slower.
bool UTestFlags(const Trial& trial);

// One batch of these benchmarks, judged as the agent and the coordinator do.
v1::Report RunBatch(std::span<const Trial> trials, stats::Random& random);

}  // namespace samerig::replay
