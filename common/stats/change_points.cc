#include "common/stats/change_points.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "common/stats/shuffle.h"
#include "common/stats/summary.h"

namespace samerig::stats {
namespace {

constexpr size_t kMinSegment = 5;
constexpr int kShuffles = 99;
// One value apart from the rest is an outlier, and two are a step.
constexpr size_t kMinRecent = 2;
// A plain step is this many times the range of the values before it, of which
// there are at least kFewestBefore and at most kMostBefore.
constexpr double kPlainRanges = 3;
constexpr size_t kFewestBefore = 3;
constexpr size_t kMostBefore = 10;

struct Split {
  size_t index = 0;
  double energy = 0;
};

// Finds the best split of one segment's values, for any ordering of them. An
// ordering is given as ranks, so that a Fenwick tree can sum the distances
// without visiting every pair.
class Scanner {
 public:
  explicit Scanner(std::span<const double> values)
      : sorted_(values.size()),
        distance_sums_(values.size()),
        order_(values.size()) {
    const size_t n = values.size();
    std::vector<size_t> by_value(n);
    std::iota(by_value.begin(), by_value.end(), 0);
    std::sort(by_value.begin(), by_value.end(), [&](size_t a, size_t b) {
      return std::pair(values[a], a) < std::pair(values[b], b);
    });
    double sum = 0;
    for (size_t rank = 0; rank < n; ++rank) {
      order_[by_value[rank]] = rank;
      // Centred, so that a flat segment sums to exactly 0.
      sorted_[rank] = values[by_value[rank]] - values[by_value[n / 2]];
      sum += sorted_[rank];
    }
    Partial below;
    for (size_t rank = 0; rank < n; ++rank) {
      distance_sums_[rank] = Distance(sorted_[rank], below, {1.0 * n, sum});
      total_ += distance_sums_[rank] / 2;
      below.Add({1, sorted_[rank]});
    }
  }

  // The ranks in time order.
  const std::vector<size_t>& order() const { return order_; }

  Split Best(const std::vector<size_t>& order, size_t shortest = kMinSegment) {
    const size_t n = order.size();
    tree_.assign(n + 1, {});
    Partial left;
    double within_left = 0;
    double reach = 0;
    Split best;
    for (size_t t = 1; t + shortest <= n; ++t) {
      const size_t rank = order[t - 1];
      const Partial one = {1, sorted_[rank]};
      Partial below;
      for (size_t i = rank; i > 0; i &= i - 1) below.Add(tree_[i]);
      for (size_t i = rank + 1; i <= n; i += i & -i) tree_[i].Add(one);
      within_left += Distance(one.sum, below, left);
      left.Add(one);
      reach += distance_sums_[rank];
      if (t < shortest) continue;

      const double a = left.count;
      const double b = static_cast<double>(n - t);
      const double across = reach - 2 * within_left;
      const double within_right = total_ - within_left - across;
      const double energy = 2 * a * b / (a + b) *
                            (across / (a * b) - within_left / (a * (a - 1)) -
                             within_right / (b * (b - 1)));
      if (energy > best.energy) best = {t, energy};
    }
    return best;
  }

 private:
  struct Partial {
    void Add(const Partial& other) {
      count += other.count;
      sum += other.sum;
    }
    double count = 0;
    double sum = 0;
  };

  // The sum of |x - y| over `all`, of which `below` are those under x.
  static double Distance(double x, const Partial& below, const Partial& all) {
    return x * (2 * below.count - all.count) + all.sum - 2 * below.sum;
  }

  std::vector<double> sorted_;
  // Each value's summed distance from all the others.
  std::vector<double> distance_sums_;
  std::vector<size_t> order_;
  std::vector<Partial> tree_;
  double total_ = 0;
};

// How far the two lists are from overlapping. Below 0 if they do.
double Gap(std::span<const double> a, std::span<const double> b) {
  const auto [a_low, a_high] = std::ranges::minmax(a);
  const auto [b_low, b_high] = std::ranges::minmax(b);
  return std::max(a_low - b_high, b_low - a_high);
}

// Whether the values from `index` on are all far from those just before.
bool IsPlainStep(std::span<const double> values, size_t index) {
  if (index < kFewestBefore) return false;
  const auto before = values.first(index).last(std::min(index, kMostBefore));
  const auto after =
      values.subspan(index, std::min(values.size() - index, kMinSegment));
  const auto [low, high] = std::ranges::minmax(before);
  return Gap(before, after) > kPlainRanges * (high - low);
}

// The best split, if it beats the best split of every shuffle.
std::optional<size_t> SignificantSplit(std::span<const double> values,
                                       Random& random) {
  if (values.size() < 2 * kMinSegment) return std::nullopt;
  Scanner scanner(values);
  std::vector<size_t> order = scanner.order();
  const Split split = scanner.Best(order);
  if (split.index == 0) return std::nullopt;
  // By chance, 5 values are all apart from 5 others less than once in 100
  // times. But one of the shuffles often ties with such a split, so a tie must
  // not reject it.
  const bool perfect =
      Gap(values.first(split.index), values.subspan(split.index)) > 0;
  const double bar = split.energy * (perfect ? 1 + 1e-9 : 1);
  for (int i = 0; i < kShuffles; ++i) {
    Shuffle(order, random);
    if (scanner.Best(order).energy >= bar) return std::nullopt;
  }
  // A step closer to an end than kMinSegment shows up as a split at that limit,
  // so look for it again with shorter segments.
  if (split.index == kMinSegment ||
      split.index + kMinSegment == values.size()) {
    const size_t nearer = scanner.Best(scanner.order(), kMinRecent).index;
    if (std::max(nearer, split.index) - std::min(nearer, split.index) <
        kMinSegment) {
      return nearer;
    }
  }
  return split.index;
}

// A step that too few values follow, or precede, for shuffles to show it.
std::optional<size_t> RecentSplit(std::span<const double> values) {
  for (size_t after = kMinSegment - 1; after >= kMinRecent; --after) {
    if (values.size() >= kMinSegment + after &&
        IsPlainStep(values, values.size() - after)) {
      return values.size() - after;
    }
  }
  return std::nullopt;
}

// The edges of the segments, from 0 to the number of values.
std::vector<size_t> Divide(std::span<const double> values, uint64_t seed,
                           const KnownSteps& hints) {
  std::set<size_t> given(hints.certain.begin(), hints.certain.end());
  given.insert({0, values.size()});
  for (const size_t index :
       std::set(hints.likely.begin(), hints.likely.end())) {
    if (given.contains(index)) continue;
    const size_t end = *given.upper_bound(index);
    const size_t start = *std::prev(given.lower_bound(index));
    if (IsPlainStep(values.subspan(start, end - start), index - start)) {
      given.insert(index);
    }
  }
  Random random(seed);
  std::vector<size_t> edges(given.begin(), given.end());
  for (size_t i = 0; i + 1 < edges.size();) {
    const size_t start = edges[i];
    const auto segment = values.subspan(start, edges[i + 1] - start);
    std::optional<size_t> split = SignificantSplit(segment, random);
    if (!split) split = RecentSplit(segment);
    if (split) {
      edges.insert(edges.begin() + i + 1, start + *split);
    } else {
      ++i;
    }
  }
  return edges;
}

std::vector<ChangePoint> Describe(std::span<const double> values,
                                  const std::vector<size_t>& edges) {
  const auto level = [&](size_t i) {
    return Median(values.subspan(edges[i], edges[i + 1] - edges[i]));
  };
  std::vector<ChangePoint> points;
  for (size_t i = 1; i + 1 < edges.size(); ++i) {
    ChangePoint point = {
        .index = edges[i], .before = level(i - 1), .after = level(i)};
    const double change = (point.after - point.before) / std::abs(point.before);
    if (std::isfinite(change)) point.change = change;
    points.push_back(point);
  }
  return points;
}

double StepSize(const ChangePoint& point) {
  if (point.after == point.before) return 0;
  return std::abs(point.change.value_or(std::numeric_limits<double>::max()));
}

}  // namespace

std::vector<ChangePoint> FindChangePoints(std::span<const double> values,
                                          double min_change, uint64_t seed,
                                          const KnownSteps& hints) {
  if (values.empty()) return {};
  std::vector<double> scaled(values.begin(), values.end());
  if (*std::min_element(values.begin(), values.end()) > 0) {
    for (double& value : scaled) value = std::log(value);
  }
  std::vector<size_t> edges = Divide(scaled, seed, hints);
  const auto size = [&](const ChangePoint& point) {
    return std::ranges::count(hints.certain, point.index) > 0 &&
                   point.after != point.before
               ? std::numeric_limits<double>::max()
               : StepSize(point);
  };
  while (true) {
    std::vector<ChangePoint> points = Describe(values, edges);
    const auto smallest = std::ranges::min_element(points, {}, size);
    if (smallest == points.end() || size(*smallest) >= min_change) {
      return points;
    }
    std::erase(edges, smallest->index);
  }
}

}  // namespace samerig::stats
