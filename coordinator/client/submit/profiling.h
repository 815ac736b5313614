// Plans the batch that profiles one job of a finished batch.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <vector>

#include "coordinator/client/console/command.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::cli {

struct ProfileFlags {
  std::string benchmark;
  std::string target;
  std::string variant;
  std::string profiler;
  std::vector<std::string> env;
  absl::Duration time = absl::Seconds(2);
};

struct Profiling {
  // The job to profile. It points into the report given to PlanProfile.
  const v1::Job* job = nullptr;
  std::string variant;
  v1::BatchSpec spec;
};

// If several jobs or variants match, this takes the one that worsened most. The
// profile runs on that job's devices if their machine is in service.
absl::StatusOr<Profiling> PlanProfile(LabClient& lab, const v1::Report& first,
                                      const ProfileFlags& flags);

}  // namespace samerig::cli
