// The ways of comparing two builds that the replay sets side by side.
#pragma once

#include <span>

#include "common/stats/shuffle.h"
#include "samerig/v1/result.pb.h"

namespace samerig::replay {

inline constexpr size_t kSuiteSize = 100;
// Enough for 12 blocks.
inline constexpr size_t kTrialLaunches = 96;

// One benchmark of a suite.
struct Trial {
  // Recorded values, which go to the launches in this order, whatever the side.
  std::span<const double> noise;
  // The candidate's values are multiplied by 1 + shift.
  double shift = 0;
  double margin = 0;
};

struct Answer {
  v1::Verdict verdict = v1::VERDICT_UNCHANGED;
  size_t launches = 0;
  // Whether the 95% interval holds the shift. Only the product gives one.
  bool covered = false;
};

using Method = Answer (*)(const Trial&, stats::Random&);

// Three launches of each build in turn, and the medians against the margin.
Answer MedianOfThree(const Trial& trial, stats::Random& random);
// Ten launches of each build in turn, and a U test at 0.05.
Answer UTest(const Trial& trial, stats::Random& random);
// The product's blocks, with alpha split evenly over the looks (Bonferroni).
Answer EvenLooks(const Trial& trial, stats::Random& random);
Answer Product(const Trial& trial, stats::Random& random);

}  // namespace samerig::replay
