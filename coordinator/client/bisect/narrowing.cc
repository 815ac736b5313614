#include "coordinator/client/bisect/narrowing.h"

#include <ranges>

#include "common/base/status.h"

namespace samerig::bisect {
namespace {

// Noise can send the halving the wrong way, so it is repeated up to this many
// times, within the narrowest range that was confirmed.
constexpr int kDescents = 3;
// The most times that a commit is measured while its interval still includes
// half of the whole change.
constexpr int kReadings = 3;

}  // namespace

absl::StatusOr<Finding> Narrower::Run(Finding found, bool falling) {
  falling_ = falling;
  for (int descent = 0; descent < kDescents; ++descent) {
    ASSIGN_OR_RETURN(const std::vector<Range> path, Descend(found));
    if (path.empty()) break;
    // Take the narrowest range whose ends are confirmed to differ. The path
    // ends at its narrowest range, so try it backwards.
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

// Halves the range until no usable commit lies inside it, and returns the range
// after each step.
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

// Returns whether `commit` shows over half of the change in `from`, or nothing
// if it cannot be measured. This goes by the estimate, because on a noisy
// machine a bad commit's verdict is often only inconclusive.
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
