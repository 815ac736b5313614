// Screening asks whether a new run is further from the usual level than runs
// normally are. A flag is only a suspicion, which pairs must confirm.
#pragma once

#include <cstddef>
#include <span>

namespace samerig::stats {

// Screening reads this many of the latest runs.
inline constexpr size_t kHistoryRuns = 20;
// With fewer runs than this, pairs are the better test.
inline constexpr size_t kLevelRuns = 5;

struct Screen {
  double level = 0;
  // The rest are differences of logs or, where a value is not positive or there
  // is an absolute margin, of values. How far the new value is above the level:
  double distance = 0;
  // The margin, on the same scale.
  double delta = 0;
  // The largest distance, in either direction, that is not flagged.
  double limit = 0;

  bool flagged() const { return distance > limit || -distance > limit; }
};

// `history` has one value a run, oldest first, and is not empty. The limit is
// the margin, or twice the third largest step between runs if that is more.
Screen ScreenValue(std::span<const double> history, double level, double value,
                   double margin, double absolute_margin = 0);

}  // namespace samerig::stats
