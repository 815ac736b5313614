#include "coordinator/client/bisect/narrowing.h"

#include <ranges>

#include "common/base/status.h"

namespace samerig::bisect {
namespace {

// A descent that noise led astray is tried again within what was confirmed.
constexpr int kDescents = 3;
// The most readings of a commit whose interval holds the halfway mark.
constexpr int kReadings = 3;

}  // namespace

absl::StatusOr<Finding> Narrower::Run(Finding found, bool falling) {
  falling_ = falling;
  for (int descent = 0; descent < kDescents; ++descent) {
    ASSIGN_OR_RETURN(const std::vector<Range> path, Descend(found));
    if (path.empty()) break;
    // The path ends at its narrowest range. Verdicts decide, from there
    // outwards.
    for (const Range& range : std::views::reverse(path)) {
      ASSIGN_OR_RETURN(const auto reading, Compare(range));
      if (!reading || !reading->regressed) continue;
      found = {range.good, range.bad, *reading};
      break;
    }
  }
  return found;
}

absl::StatusOr<std::optional<MeasuredChange>> Narrower::Compare(
    const Range& range) {
  return falling_ ? comparer_.Compare(range.bad, range.good)
                  : comparer_.Compare(range.good, range.bad);
}

// Halves the range for as long as it holds a usable commit.
absl::StatusOr<std::vector<Narrower::Range>> Narrower::Descend(
    const Finding& from) {
  std::vector<Range> path;
  Range range = {from.good, from.bad};
  while (const std::optional<size_t> probe = Middle(range)) {
    ASSIGN_OR_RETURN(const std::optional<bool> bad, IsPastHalf(from, *probe));
    if (!bad) {
      unusable_.insert(*probe);
      continue;
    }
    (*bad ? range.bad : range.good) = *probe;
    path.push_back(range);
  }
  return path;
}

// The commit nearest the middle that is not known to be unusable.
std::optional<size_t> Narrower::Middle(const Range& range) const {
  const size_t middle = (range.good + range.bad) / 2;
  for (size_t step = 0; middle + step < range.bad; ++step) {
    for (const size_t commit : {middle - step, middle + step}) {
      if (commit > range.good && commit < range.bad &&
          !unusable_.contains(commit))
        return commit;
    }
  }
  return std::nullopt;
}

// Steers by the estimate, not the verdict: on a noisy machine a bad commit is
// often only inconclusive, and would pass for good.
absl::StatusOr<std::optional<bool>> Narrower::IsPastHalf(const Finding& from,
                                                         size_t commit) {
  ASSIGN_OR_RETURN(const bool built, comparer_.HasBuild(commit));
  if (!built) return std::nullopt;
  const double half = from.reading.change / 2;
  double excess = 0;
  for (int count = 0; count < kReadings; ++count) {
    ASSIGN_OR_RETURN(const auto reading, Compare({from.good, commit}));
    if (!reading) return std::nullopt;
    excess += reading->change - half;
    if (reading->low > half || reading->high < half) break;
  }
  return excess > 0;
}

}  // namespace samerig::bisect
