// What a bisection is to find out: from a suite and two ends, or from a batch
// or a regression that the lab knows.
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

struct BisectTask {
  // It has one job, complete but for its two builds.
  v1::BatchSpec spec;
  // The good commit, then the first-parent line from it to the bad one.
  std::vector<std::string> commits;
  // The builds that showed the regression, each with its commit in full.
  std::vector<v1::Source> builds;
  BuildRecipe recipe;
  // The flags that would build the commits, as far as that is known.
  std::string how_to_build = "--build COMMAND";
};

// Connects `context` for measuring, once the user's input is checked.
absl::StatusOr<BisectTask> MakeBisectTask(Context& context,
                                          const BisectFlags& flags);

}  // namespace samerig::cli
