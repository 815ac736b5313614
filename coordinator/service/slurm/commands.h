// Builds the command lines for sbatch and squeue, and parses their output.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "coordinator/service/slurm/config.h"

namespace samerig::slurm {

// `job_name` tells this pool's allocations from the user's other jobs.
std::vector<std::string> SbatchCommand(const PoolConfig& pool,
                                       const std::string& job_name);
// For sbatch's standard input, so that `token` is on no command line.
std::string BatchScript(const PoolConfig& pool, const std::string& token);
absl::StatusOr<std::string> ParseSbatch(const std::string& output);

std::vector<std::string> SqueueCommand(const std::string& job_name);
absl::StatusOr<std::vector<schedule::Allocation>> ParseSqueue(
    const std::string& output);

}  // namespace samerig::slurm
