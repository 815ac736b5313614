#include "coordinator/client/bisect/search.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "coordinator/client/bisect/narrowing.h"

namespace samerig::bisect {
namespace {

// The search gives up after finding this many slowdowns that were reverted.
constexpr size_t kMostReversals = 6;
// A step explains the whole change if it differs from it by at most this
// fraction.
constexpr double kNegligible = 0.1;
// A step counts as reverted if less than this fraction of it lasted.
constexpr double kLasting = 0.25;

bool ContainsRange(const Finding& outer, const Finding& inner) {
  return outer.good <= inner.good && inner.bad <= outer.bad;
}

class Searcher {
 public:
  Searcher(CommitComparer& comparer, const Finding& ends)
      : comparer_(comparer), narrower_(comparer), ends_(ends) {}

  absl::StatusOr<Conclusion> Run() {
    // The ranges that regressed, and have not been searched.
    std::vector<Finding>& open = conclusion_.others;
    open = {ends_};
    conclusion_.found = ends_;
    while (!open.empty() && conclusion_.reverted.size() < kMostReversals) {
      const auto largest = std::ranges::max_element(
          open, {}, [](const Finding& range) { return range.reading.change; });
      const Finding range = *largest;
      open.erase(largest);
      ASSIGN_OR_RETURN(const bool lasted, SearchIn(range));
      if (lasted) break;
    }
    ComputeUnexplained();
    return conclusion_;
  }

 private:
  // Finds a step in `range`, and returns whether it lasted to the bad end.
  // Other parts of the range that regressed are queued to be searched.
  absl::StatusOr<bool> SearchIn(const Finding& range) {
    ASSIGN_OR_RETURN(const Finding rise, narrower_.Narrow(range));
    const double whole = ends_.reading.change;
    const bool explains =
        std::abs(rise.reading.change - whole) <= kNegligible * whole;
    ASSIGN_OR_RETURN(const std::optional<Finding> fall,
                     FindFall(rise, /*suspected=*/!explains));
    if (fall || !explains)
      RETURN_IF_ERROR(QueueIfRegressed(range.good, rise.good));
    if (fall) {
      RETURN_IF_ERROR(QueueIfRegressed(rise.bad, fall->good));
      RETURN_IF_ERROR(QueueIfRegressed(
          fall->bad, fall->bad > range.bad ? ends_.bad : range.bad));
      const double left = rise.reading.change - fall->reading.change;
      const bool outweighed = std::ranges::any_of(
          conclusion_.others,
          [&](const Finding& other) { return other.reading.change > left; });
      if (left < kLasting * std::min(rise.reading.change, 2 * whole) ||
          (outweighed && left < kLasting * rise.reading.change)) {
        conclusion_.reverted.push_back({rise, *fall});
        return false;
      }
    } else if (!explains) {
      RETURN_IF_ERROR(QueueIfRegressed(rise.bad, range.bad));
    }
    conclusion_.found = rise;
    conclusion_.taken_back = fall;
    return true;
  }

  absl::Status QueueIfRegressed(size_t good, size_t bad) {
    if (good >= bad) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto reading, comparer_.Compare(good, bad));
    if (reading && reading->regressed)
      conclusion_.others.push_back({good, bad, *reading});
    return absl::OkStatus();
  }

  // Looks for a speed-up after `rise`. A later slowdown could hide it from a
  // comparison with the bad end, so likely reverts of `rise` are tried first.
  absl::StatusOr<std::optional<Finding>> FindFall(const Finding& rise,
                                                  bool suspected) {
    for (const Reversal& known : conclusion_.reverted) {
      if (known.rise.bad == rise.bad) return known.fall;
    }
    std::vector<std::pair<size_t, size_t>> ranges;
    if (rise.is_one_commit()) {
      for (const size_t commit : comparer_.LikelyReverts(rise.bad)) {
        ASSIGN_OR_RETURN(const bool has_parent, comparer_.HasBuild(commit - 1));
        ranges.emplace_back(has_parent ? commit - 1 : rise.bad, commit);
      }
    }
    if (suspected && rise.bad != ends_.bad)
      ranges.emplace_back(rise.bad, ends_.bad);
    for (const auto& [slow, fast] : ranges) {
      ASSIGN_OR_RETURN(const bool built, comparer_.HasBuild(fast));
      if (!built) continue;
      ASSIGN_OR_RETURN(const auto reading, comparer_.Compare(fast, slow));
      // A large speed-up may be mostly hidden by later slowdowns, so follow up
      // any clear difference, even one below the margin.
      if (!reading || (!reading->regressed && reading->low <= 0)) continue;
      ASSIGN_OR_RETURN(const Finding fall,
                       narrower_.NarrowFall({slow, fast, *reading}));
      if (!fall.reading.regressed) continue;
      // A speed-up that already explains one reverted slowdown cannot explain
      // another.
      if (std::ranges::none_of(conclusion_.reverted,
                               [&](const Reversal& known) {
                                 return ContainsRange(fall, known.fall);
                               }))
        return fall;
    }
    return std::nullopt;
  }

  void ComputeUnexplained() {
    const Finding& found = conclusion_.found;
    std::erase_if(conclusion_.others, [&](const Finding& other) {
      return ContainsRange(other, found) || ContainsRange(found, other);
    });
    std::ranges::sort(conclusion_.others, {}, &Finding::good);
    const double rest =
        ends_.reading.change - found.reading.change +
        (conclusion_.taken_back ? conclusion_.taken_back->reading.change : 0);
    const double noise = (ends_.reading.change - ends_.reading.low) +
                         (found.reading.high - found.reading.change);
    if (!conclusion_.others.empty() ||
        rest > std::max(noise, kNegligible * ends_.reading.change))
      conclusion_.unexplained = std::max(rest, 0.0);
  }

  CommitComparer& comparer_;
  Narrower narrower_;
  const Finding ends_;
  Conclusion conclusion_;
};

}  // namespace

absl::StatusOr<Conclusion> Search(CommitComparer& comparer, size_t last,
                                  const MeasuredChange& ends) {
  return Searcher(comparer, {0, last, ends}).Run();
}

}  // namespace samerig::bisect
