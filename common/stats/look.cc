#include "common/stats/look.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "common/stats/summary.h"

namespace samerig::stats {
namespace {

// So that rounding cannot put a change of exactly the margin inside it.
constexpr double kNearlyOne = 1 - 1e-9;

bool AllPositive(std::span<const double> values) {
  return *std::min_element(values.begin(), values.end()) > 0;
}

bool Constant(std::span<const double> values) {
  return std::adjacent_find(values.begin(), values.end(),
                            std::not_equal_to<>()) == values.end();
}

// Within each block, never across blocks.
std::vector<double> SortedDifferences(std::span<const double> base,
                                      std::span<const double> candidate,
                                      bool logs) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  const auto scaled = [&](std::span<const double> values) {
    std::vector<double> copy(values.begin(), values.end());
    for (double& value : copy) value = logs ? std::log(value) : value;
    return copy;
  };
  const std::vector<double> a = scaled(base);
  const std::vector<double> b = scaled(candidate);
  std::vector<double> differences;
  differences.reserve(a.size() * kSideLaunches);
  for (size_t i = 0; i < a.size(); ++i) {
    const size_t block = i - i % kSideLaunches;
    for (size_t k = block; k < block + kSideLaunches; ++k) {
      differences.push_back(std::clamp(b[k] - a[i], -kLargest, kLargest));
    }
  }
  std::sort(differences.begin(), differences.end());
  return differences;
}

}  // namespace

Look Examine(std::span<const double> base, std::span<const double> candidate,
             const Tolerance& tolerance, Ranks ranks) {
  Look look;
  look.logs = tolerance.absolute_margin <= 0 && AllPositive(base) &&
              AllPositive(candidate);
  const double level = std::abs(Median(base));
  look.delta =
      look.logs ? std::log1p(tolerance.margin)
                : std::max(tolerance.absolute_margin, tolerance.margin * level);
  const double tick = tolerance.resolution / (look.logs ? level : 1);

  const std::vector<double> d = SortedDifferences(base, candidate, look.logs);
  const size_t n = d.size();
  look.estimate = std::midpoint(d[n / 2 - 1], d[n / 2]);
  const double low = d[ranks.interval - 1];
  const double high = d[n - ranks.interval];
  look.low = low - tick;
  look.high = high + tick;

  const bool exact = tolerance.exact && n == kBlockDifferences &&
                     Constant(base) && Constant(candidate);
  if (exact) ranks.rise = ranks.fall = 1;
  const double delta = look.delta * kNearlyOne;
  if (ranks.rise >= 1 && d[ranks.rise - 1] > 0 && look.estimate >= delta) {
    look.finding = Finding::kRose;
  } else if (ranks.fall >= 1 && d[n - ranks.fall] < 0 &&
             look.estimate <= -delta) {
    look.finding = Finding::kFell;
  } else if (exact || (look.low > -delta && look.high < delta) ||
             (delta == 0 && low == 0 && high == 0)) {
    look.finding = Finding::kUnchanged;
  }
  return look;
}

}  // namespace samerig::stats
