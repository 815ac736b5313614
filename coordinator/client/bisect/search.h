// Finds the commit at which a benchmark got worse. The search does no I/O and
// is deterministic, so a bisection resumes by replaying its earlier
// comparisons.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <vector>

namespace samerig::bisect {

// The result of one comparison. Changes are logarithms of ratios, signed so
// that above 0 is worse.
struct MeasuredChange {
  double change = 0;
  double low = 0;
  double high = 0;
  bool regressed = false;
  uint64_t batch = 0;
};

// Measures commits for the search. They are numbered from the good one, 0, to
// the bad one.
class CommitComparer {
 public:
  virtual ~CommitComparer() = default;
  // Whether the commit has a build, or can be built.
  virtual absl::StatusOr<bool> HasBuild(size_t commit) = 0;
  // Measures anew on every call. Returns nothing if the benchmark does not run
  // at these commits.
  virtual absl::StatusOr<std::optional<MeasuredChange>> Compare(
      size_t base, size_t candidate) = 0;
  // A few later commits that may have undone this one, the likeliest first.
  virtual std::vector<size_t> LikelyReverts(size_t commit) = 0;
};

// A range whose ends were compared, and differ.
struct Finding {
  size_t good = 0;
  size_t bad = 0;
  MeasuredChange reading;

  // Whether the range is narrow enough to blame the commit `bad`.
  bool is_one_commit() const { return bad == good + 1; }
};

// A slowdown (`rise`) and the later speed-up (`fall`) that undid it. `fall` was
// measured with its later commit as the base.
struct Reversal {
  Finding rise;
  Finding fall;
};

// What a search found.
struct Conclusion {
  // The narrowest range that regressed, and whose slowdown lasted.
  Finding found;
  // The later range that undid a part of `found`, if any.
  std::optional<Finding> taken_back;
  std::vector<Reversal> reverted;
  // Other ranges that regressed.
  std::vector<Finding> others;
  // The part of the change between the ends that `found` does not explain, or 0
  // if that is within the noise.
  double unexplained = 0;
};

// `ends` is the comparison of 0 with `last`, which regressed.
absl::StatusOr<Conclusion> Search(CommitComparer& comparer, size_t last,
                                  const MeasuredChange& ends);

}  // namespace samerig::bisect
