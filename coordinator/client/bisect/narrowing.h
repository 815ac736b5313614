#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <set>
#include <vector>

#include "coordinator/client/bisect/search.h"

namespace samerig::bisect {

// Narrows a range of commits by halving, to one commit if it can. It tolerates
// noise, and commits that do not build or run.
class Narrower {
 public:
  explicit Narrower(CommitComparer& comparer) : comparer_(comparer) {}

  // The narrowest range within `found` whose ends regressed.
  absl::StatusOr<Finding> Narrow(const Finding& found) {
    return Run(found, /*falling=*/false);
  }
  // Like Narrow, but finds a speed-up: the earlier end of `found` is the
  // slower.
  absl::StatusOr<Finding> NarrowFall(const Finding& found) {
    return Run(found, /*falling=*/true);
  }

 private:
  struct Range {
    size_t good;
    size_t bad;
  };

  absl::StatusOr<Finding> Run(Finding found, bool falling);
  absl::StatusOr<std::optional<MeasuredChange>> Compare(const Range& range);
  absl::StatusOr<std::vector<Range>> Descend(const Finding& from);
  std::optional<size_t> Middle(const Range& range) const;
  absl::StatusOr<std::optional<bool>> IsPastHalf(const Finding& from,
                                                 size_t commit);

  CommitComparer& comparer_;
  bool falling_ = false;
  std::set<size_t> unusable_;
};

}  // namespace samerig::bisect
