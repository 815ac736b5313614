#pragma once

#include <string>
#include <vector>

#include "coordinator/client/bisect/commit_builds.h"
#include "coordinator/client/bisect/search.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::cli {

// Compares commits for a bisection, by running batches of one job. After an
// interruption it reads the batches that the journal names instead of running
// them again.
class LabComparer : public bisect::CommitComparer {
 public:
  // `spec` has one job, which lacks only its two builds.
  LabComparer(LabClient& lab, v1::BatchSpec spec,
              std::vector<std::string> commits, CommitBuilds& builds,
              bisect::Journal& journal)
      : lab_(lab),
        spec_(std::move(spec)),
        commits_(std::move(commits)),
        builds_(builds),
        journal_(journal) {}

  absl::StatusOr<bool> HasBuild(size_t commit) override;
  // The first comparison chooses the gating result that worsened most, and the
  // later ones measure only that result.
  absl::StatusOr<std::optional<bisect::MeasuredChange>> Compare(
      size_t base, size_t candidate) override;
  std::vector<size_t> LikelyReverts(size_t commit) override;

  // The result that the first comparison chose.
  const v1::Result& followed() const { return followed_; }
  // Why the last comparison gave no measurement.
  const std::string& failure() const { return failure_; }
  size_t comparisons() const { return comparisons_; }

 private:
  absl::StatusOr<uint64_t> Measure(size_t base, size_t candidate);
  void Follow(const v1::Result& result);

  LabClient& lab_;
  v1::BatchSpec spec_;
  const std::vector<std::string> commits_;
  CommitBuilds& builds_;
  bisect::Journal& journal_;
  v1::Result followed_;
  std::string failure_;
  size_t comparisons_ = 0;
};

}  // namespace samerig::cli
