// Finds the commit at which a benchmark got worse. It does no I/O, and given
// the same answers it asks the same questions, which is how a bisection
// resumes.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <vector>

namespace samerig::bisect {

// One comparison. Changes are logarithms, turned so that above 0 is worse.
struct MeasuredChange {
  double change = 0;
  double low = 0;
  double high = 0;
  bool regressed = false;
  uint64_t batch = 0;
};

// Commits are numbered from the good one, 0, to the bad one.
class CommitComparer {
 public:
  virtual ~CommitComparer() = default;
  // Whether the commit has a build, or can be built.
  virtual absl::StatusOr<bool> HasBuild(size_t commit) = 0;
  // Always a fresh comparison. Nothing if the benchmark does not run there.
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

  // `bad` is the guilty commit.
  bool is_one_commit() const { return bad == good + 1; }
};

// A slowdown that later commits took back. The reading of `fall` has its later
// end as the base.
struct Reversal {
  Finding rise;
  Finding fall;
};

struct Conclusion {
  // The narrowest range that regressed, and whose slowdown lasted.
  Finding found;
  // Where a part of that was taken back, if one was.
  std::optional<Finding> taken_back;
  std::vector<Reversal> reverted;
  // Other ranges that regressed.
  std::vector<Finding> others;
  // The change between the ends that `found` leaves over; 0 if that is within
  // the noise.
  double unexplained = 0;
};

// `ends` is the comparison of 0 with `last`, which regressed.
absl::StatusOr<Conclusion> Search(CommitComparer& comparer, size_t last,
                                  const MeasuredChange& ends);

}  // namespace samerig::bisect
