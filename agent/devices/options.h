#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::devices {

// The share of a machine that Slurm, a container or `taskset` left to us.
struct Grant {
  // The kernel's CPU numbers. Empty means all.
  std::vector<int> cpus;
  // For each vendor, UUIDs or that vendor's indices. Absent means all.
  std::optional<std::vector<std::string>> nvidia;
  std::optional<std::vector<std::string>> intel;
  std::optional<std::vector<std::string>> other;
};

// Reads this thread's affinity and the vendors' selectors. In a Slurm job, an
// unset selector grants no GPU. Call it before moving to other cores.
Grant CurrentGrant();

struct Options {
  // Keeps the way back from locked clocks across a crash. It is made when
  // needed. If empty, clocks are never locked.
  Path state_folder;
  // The folder that holds sys/, proc/ and dev/. The topology comes from hwloc,
  // which has HWLOC_FSROOT and HWLOC_XMLFILE for that.
  Path root = "/";
  // Each is given to dlopen.
  std::string nvml_library = "libnvidia-ml.so.1";
  std::string level_zero_library = "libze_loader.so.1";
  std::string opencl_library = "libOpenCL.so.1";
  // A driver that takes longer to answer counts as hung.
  absl::Duration probe_deadline = absl::Seconds(30);
  // How often GPUs are read during a block.
  absl::Duration sample_interval = absl::Milliseconds(250);
  bool job_per_gpu = false;
  // Lock GPU clocks and the CPU governor for each job.
  bool lock_clocks = false;
  Grant grant = CurrentGrant();
};

}  // namespace samerig::devices
