// Finds the steps in a history, by E-divisive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace samerig::stats {

struct ChangePoint {
  // The first value after the step.
  size_t index = 0;
  // The medians of the segments on either side.
  double before = 0;
  double after = 0;
  // (after - before) / |before|. None if `before` is 0.
  std::optional<double> change;
};

// Hints on where a history has steps. Each is the index of the first value
// after the step.
struct KnownSteps {
  // Steps that need no test.
  std::vector<size_t> certain;
  // Where a step would be no surprise, so that one value can show it.
  std::vector<size_t> likely;
};

// `values` are finite, one a run, oldest first. The points come in order, each
// certain or with a step of at least `min_change`. A step takes 5 values on
// each side, or 2 after it if they are far from all before. The same arguments
// give the same points. A scan of n values takes O(n log n).
std::vector<ChangePoint> FindChangePoints(std::span<const double> values,
                                          double min_change = 0.01,
                                          uint64_t seed = 1,
                                          const KnownSteps& hints = {});

}  // namespace samerig::stats
