// The `pools` section of the coordinator's config file. docs/slurm.md gives its
// keys.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/flags/flags.h"
#include "coordinator/service/schedule/pool_spec.h"

namespace samerig::slurm {

struct PoolConfig {
  schedule::PoolSpec spec;
  // Empty means the cluster's default.
  std::string partition;
  // These follow Samerig's own arguments, and so override them.
  std::vector<std::string> sbatch_args;
  // Lines of shell that run on the node before the agent.
  std::vector<std::string> setup;
  // The program's path on the nodes.
  std::string agent;
  std::vector<std::string> agent_args;
  // Where the agent's folder is made. Empty means the node's $TMPDIR.
  std::string scratch;
  absl::Duration idle_exit = absl::Minutes(2);
  absl::Duration poll = absl::Seconds(10);
};

// Errors give file and line.
absl::StatusOr<std::vector<PoolConfig>> ReadPools(const yaml::Node& section);

}  // namespace samerig::slurm
