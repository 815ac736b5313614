#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <string>
#include <vector>

#include "agent/isolation/disk_use.h"
#include "common/base/file.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::measure {

// What one attempt needs from the daemon. Calls come from the thread that runs
// the attempt and may block, but must return soon after a stop is requested.
// An error ends the attempt with a KIND_LOST `lab_fault`.
class Host {
 public:
  virtual ~Host() = default;

  // The folder of `source.tree()`, which is never empty here. It must stay in
  // place until the attempt ends, and is never altered. Its files belong to
  // Runner::job_user(), if there is one.
  virtual absl::StatusOr<Path> Fetch(const v1::Source& source) = 0;

  // Called between launches.
  virtual absl::Status Emit(const v1::Block& block) = 0;
  // Called between launches, and about once a second during a long one.
  virtual absl::Status Emit(const v1::LogChunk& chunk) = 0;

  // As AgentService.GetBaselines.
  virtual absl::StatusOr<v1::GetBaselinesResponse> GetBaselines(
      const std::vector<v1::Baseline>& wanted) = 0;

  // Drops cache entries that no job uses until `wanted` is free.
  virtual void MakeRoom(isolation::DiskAmount wanted) = 0;

  // Sleeps between launches.
  virtual absl::Status Wait(absl::Duration duration) = 0;

  // Uploads `folder`, which holds only folders and plain files, and returns the
  // digest of its Tree.
  virtual absl::StatusOr<std::string> StoreArtifacts(const Path& folder) = 0;
};

}  // namespace samerig::measure
