// One attempt's use of its devices.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/devices/job_env.h"
#include "common/base/file.h"
#include "samerig/v1/machine.pb.h"

namespace samerig::devices {

// Where a job runs, and what it may see.
struct Placement {
  // The vendors' selectors, SAMERIG_DEVICE and the driver's folders, for
  // AddDeviceEnv. For a `cpu` job the selectors hide every GPU.
  std::map<std::string, std::string> env;
  // Replaces entries of `env` where the job cannot open `denied_nodes`: Intel's
  // selector is an index, and counts only the GPUs that can be opened.
  std::map<std::string, std::string> env_if_denied;
  FlatTiles flat;
  FlatTiles flat_if_denied;
  // Existing device files: those that the job needs, and those of other GPUs.
  std::vector<Path> allowed_nodes;
  std::vector<Path> denied_nodes;
  // CPUs and nodes by the kernel's numbers, ascending. No list is empty. On a
  // small machine the job and the agent both have every core.
  std::vector<int> cpus;
  std::vector<int> numa_nodes;
  std::vector<int> agent_cpus;
};

// "0-3,8", as cpuset files take it. `numbers` must be ascending.
std::string FormatList(const std::vector<int>& numbers);

struct BlockReport {
  v1::Telemetry telemetry;
  // If not empty, why the block must be marked and repeated: a hot GPU or a
  // foreign process, and never power capping or CPU load.
  std::string disturbance;
  // If not empty, how the device broke. It outranks a launch's own failure.
  std::string fault;
};

// Whether a living process, by its pid as the agent sees it, is the job's.
// Called for GPU jobs only.
using OwnsProcess = std::function<bool(pid_t)>;

// Watches the devices. It never sees a measured value. For a `cpu` job a block
// costs a few small reads, with no thread or process. Not thread-safe.
class Monitor {
 public:
  virtual ~Monitor() = default;
  // Call them in pairs, while no benchmark process is alive, around each block
  // and around the warm-up; also after a failed launch, to learn of a fault.
  // Each may take up to the probe deadline when a driver hangs.
  virtual void BeginBlock() = 0;
  virtual BlockReport EndBlock() = 0;
  // Looks for foreign processes, as a block's ends do. That takes locks in the
  // driver, so it never happens during a launch.
  virtual void BetweenLaunches() {}
};

// Holds a job's devices until it is destroyed, and keeps their clocks and
// governor locked if the admin opted in. It must outlive its monitors, and must
// not outlive its Machine.
class Lease {
 public:
  virtual ~Lease() = default;
  virtual const Placement& placement() const = 0;
  // Complete but for `isolation` and `isolation_gaps`.
  virtual const v1::Fingerprint& fingerprint() const = 0;
  virtual std::unique_ptr<Monitor> Watch(OwnsProcess owns) = 0;
};

}  // namespace samerig::devices
