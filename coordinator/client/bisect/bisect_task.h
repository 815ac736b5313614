// The flags of `samerig bisect`. They name either a suite with a good and a bad
// commit, or a batch or regression that the lab has recorded.
#pragma once

#include <string>
#include <vector>

#include "coordinator/client/console/command.h"
#include "coordinator/client/submit/batch_flags.h"
#include "samerig/v1/job.pb.h"

namespace samerig::cli {

struct BisectFlags {
  BatchFlags batch;
  std::string benchmark;
  std::string metric;
  std::string good;
  std::string bad;
  bool restart = false;
};

// What a bisection measures, and over which commits.
struct BisectTask {
  // A batch of one job, which lacks only its two builds.
  v1::BatchSpec spec;
  // The good commit, then the first-parent line from it to the bad one.
  std::vector<std::string> commits;
  // The builds that showed the regression, each with its commit in full.
  std::vector<v1::Source> builds;
  BuildRecipe recipe;
  // The flags that would build the commits, as far as that is known.
  std::string how_to_build = "--build COMMAND";
};

// Checks the user's input, and only then connects `context` for measuring.
absl::StatusOr<BisectTask> MakeBisectTask(Context& context,
                                          const BisectFlags& flags);

}  // namespace samerig::cli
