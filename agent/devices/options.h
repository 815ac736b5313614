#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::devices {

// The share of a machine that Slurm, a container or `taskset` left to us.
struct GrantedHardware {
  // The kernel's CPU numbers. Empty means all.
  std::vector<int> cpus;
  // For each vendor, UUIDs or that vendor's indices. Absent means all.
  std::optional<std::vector<std::string>> nvidia;
  std::optional<std::vector<std::string>> intel;
  std::optional<std::vector<std::string>> other;
  // The ZE_FLAT_DEVICE_HIERARCHY value that says whether `intel` counts cards
  // or tiles. Empty means the driver's default.
  std::string intel_hierarchy;
};

// Reads this thread's affinity and the vendors' selectors. In a Slurm job, an
// unset selector grants no GPU. Call it before moving to other cores.
GrantedHardware CurrentGrant();

// The folders of this process's LD_LIBRARY_PATH.
std::vector<Path> CurrentLibraryFolders();

struct Options {
  // Holds the original values of locked clocks, the GPUs that await a reset,
  // and reports of hangs. It is made when needed. If empty, no clock is locked
  // and nothing is saved.
  Path state_folder;
  // The folder that holds sys/, proc/ and dev/. The topology comes from hwloc,
  // which has HWLOC_FSROOT and HWLOC_XMLFILE for that.
  Path root = "/";
  // Each is given to dlopen.
  std::string nvml_library = "libnvidia-ml.so.1";
  std::string level_zero_library = "libze_loader.so.1";
  std::string opencl_library = "libOpenCL.so.1";
  // A job's LD_LIBRARY_PATH gets those of these folders that hold its GPU's
  // driver.
  std::vector<Path> library_folders = CurrentLibraryFolders();
  // A driver that takes longer to answer counts as hung.
  absl::Duration probe_deadline = absl::Seconds(30);
  // How often GPUs are read during a block.
  absl::Duration sample_interval = absl::Milliseconds(250);
  bool job_per_gpu = false;
  // Lock GPU clocks and the CPU governor for each job.
  bool lock_clocks = false;
  GrantedHardware grant = CurrentGrant();
};

}  // namespace samerig::devices
