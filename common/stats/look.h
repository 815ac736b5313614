// One look at one metric: a stratified Mann-Whitney test, with a Hodges-Lehmann
// estimate.
#pragma once

#include <span>

#include "common/stats/boundary.h"

namespace samerig::stats {

// What counts as a change. See v1::MetricSpec.
struct Tolerance {
  double margin = 0;
  double absolute_margin = 0;
  double resolution = 0;
  bool exact = false;
};

enum class Finding { kUndecided, kRose, kFell, kUnchanged };

struct Look {
  Finding finding = Finding::kUndecided;
  // Whether the figures below are differences of logs, or else of values.
  bool logs = true;
  double estimate = 0;
  // The 95% interval, widened by the resolution.
  double low = 0;
  double high = 0;
  // The margin.
  double delta = 0;
};

// Each side has kSideLaunches finite values for each of one or more blocks.
Look Examine(std::span<const double> base, std::span<const double> candidate,
             const Tolerance& tolerance, Ranks ranks);

}  // namespace samerig::stats
