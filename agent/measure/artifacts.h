#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "agent/measure/side.h"
#include "common/profile/stacks.h"

namespace samerig::measure {

// Whether the job's `profile` is a command, and not the word that selects perf.
bool HasOwnProfiler(const v1::JobSpec& job);

// Gathers the files that an attempt keeps, in `base/` and `candidate/`.
class Artifacts {
 public:
  static constexpr size_t kMaxFiles = 10'000;
  static constexpr uint64_t kMaxBytes = uint64_t{8} << 30;
  // The most that is unpacked to search a job's artifacts for its secrets.
  static constexpr uint64_t kMaxUnpackedBytes = uint64_t{32} << 30;

  explicit Artifacts(const Context& context);

  // Copies what the job's `artifacts` match.
  absl::Status Collect(Side& side);
  // Runs the launch of the job's `profile`, and keeps its files.
  absl::StatusOr<JobFailure> Profile(Side& side, Environment env);
  // Keeps `stacks` as text and as a flame graph.
  absl::Status KeepStacks(const Side& side, const profile::Stacks& stacks);
  absl::Status Keep(const Path& name, absl::string_view content);
  // Sets the outcome's `artifacts`, if there are any, and adds warnings.
  void Store(v1::AttemptOutcome& outcome);

 private:
  absl::StatusOr<JobFailure> Flamegraph(Side& side, Environment env);
  absl::Status Copy(Side& side, const std::vector<std::string>& files,
                    const Path& from);
  // Leaves out a kept file that has a secret packed in it, or may have.
  absl::Status DropIfUnsafe(const Path& name);
  absl::StatusOr<Fd> Create(const Path& name);
  Path PathOf(const Path& name) const;

  const Context& context_;
  Path folder_;
  std::set<Path> kept_;
  uint64_t bytes_ = 0;
  uint64_t unpack_budget_ = kMaxUnpackedBytes;
  int dropped_ = 0;
  std::set<std::string> warnings_;
};

}  // namespace samerig::measure
