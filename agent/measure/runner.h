#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/devices/machine.h"
#include "agent/isolation/user.h"
#include "agent/measure/host.h"
#include "common/base/file.h"
#include "common/base/install.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::measure {

struct Options {
  // A folder for the runner alone, made if absent. It holds scratch space and
  // what `setup` wrote.
  Path work_folder;
  // SAMERIG_MACHINE.
  std::string machine;
  // Who runs the jobs of a root agent, as FindJobUser takes it. With `root`,
  // jobs keep the agent's rights, which suits a person's own local lab.
  std::string job_user;
  // Files and folders that jobs must not read, such as the agent's data folder
  // and token file.
  std::vector<Path> hidden;
  // Use no more than this level, whatever the machine allows.
  v1::Isolation max_isolation = v1::ISOLATION_FULL;
  // The memory limit of a job that states none. 0 means nine tenths of the
  // machine's memory.
  uint64_t memory_bytes = 0;
  // What each side may write, if the job states no `disk`.
  uint64_t disk_bytes = uint64_t{256} << 30;
  // Whether several jobs can run at once.
  bool jobs_overlap = false;
  // Processes and threads of one job.
  uint32_t max_processes = 8192;
  // An attempt's log keeps this much: its head and its tail.
  uint64_t log_bytes = uint64_t{4} << 20;
  // A launch that prints more fails.
  uint64_t output_bytes = uint64_t{1} << 30;
  // What `setup` wrote is kept up to this size, the most recently used first.
  uint64_t setup_cache_bytes = uint64_t{20} << 30;
  Path launcher = InstallPrefix() / "libexec/samerig/samerig-launcher";
  // How many folders of a build are watched to see what a side opens, where
  // each folder needs its own inotify watch.
  int watched_folders = 20'000;
};

// Runs attempts. An agent has one for its whole life. Thread-safe.
class Runner {
 public:
  // Clears what a killed agent left in `work_folder` and in its cgroups, and
  // finds out what isolation the machine allows. `machine` must outlive the
  // result, and no other process may use `work_folder`.
  static absl::StatusOr<std::unique_ptr<Runner>> Open(
      Options options, devices::Machine& machine);
  virtual ~Runner() = default;

  // Sets `isolation`, `isolation_gaps` and `limits`.
  virtual void Describe(v1::Fingerprint& fingerprint) const = 0;

  // Who must own the files that Host::Fetch gives, so that a job can write in
  // its layer over them. Absent when jobs run as the agent's user.
  virtual std::optional<isolation::User> job_user() const = 0;

  // Leases the assignment's devices, measures, and returns once every process
  // of the job is gone and the lease has ended. Machine::AfterJob is left to
  // the caller. A stop ends it within moments, with a KIND_LOST `lab_fault`.
  virtual v1::AttemptOutcome Run(const v1::Assignment& assignment, Host& host,
                                 std::stop_token stop) = 0;

  // Removes the files of the jobs that have ended. Call it while the outcome is
  // being sent. Otherwise the next Run does it before measuring.
  virtual void Clear() = 0;
  // Clears, and then drops what `setup` commands wrote, until `enough`.
  virtual void ShrinkUntil(const std::function<bool()>& enough) = 0;
};

}  // namespace samerig::measure
