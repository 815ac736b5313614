#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>

#include "coordinator/service/access/keyring.h"
#include "coordinator/service/engine/engine.h"
#include "coordinator/service/slurm/config.h"

namespace samerig::slurm {

// Carries out one pool's orders with sbatch, squeue and scancel, on a thread of
// its own, so that a slow Slurm delays nothing else. Allocations outlive the
// Driver, and the next coordinator's Driver adopts them.
class Driver {
 public:
  // Makes the whole token for a secret.
  using TokenLine = std::function<std::string(const std::string&)>;

  // `lab_identity` is the same for a coordinator and its standby. The
  // references outlive the Driver, and `engine` is stopped before it is
  // destroyed.
  Driver(const PoolConfig& pool, const std::string& lab_identity,
         engine::Engine& engine, access::Keyring& keyring,
         TokenLine token_line);

 private:
  void Loop(const std::stop_token& stop);
  absl::Status Review(const std::stop_token& stop);
  absl::Status Request(const std::stop_token& stop);
  void DropSpentTokens(const std::vector<std::string>& ended, Now now);

  const PoolConfig& pool_;
  const std::string job_name_;
  const std::string token_prefix_;
  engine::Engine& engine_;
  access::Keyring& keyring_;
  const TokenLine token_line_;
  // The name of each allocation's join token.
  std::map<std::string, std::string> tokens_;
  std::jthread thread_;
};

}  // namespace samerig::slurm
