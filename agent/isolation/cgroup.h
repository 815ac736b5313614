// Limits on a job, through cgroup v1, v2 or a mix of them. Cgroups are only
// ever made beneath the agent's own.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::isolation {

struct CgroupFolder {
  Path path;
  bool v2 = false;
};

// By controller: `cpuset`, `memory`, `pids` and, on v1 alone, `devices`.
using CgroupFolders = std::map<std::string, CgroupFolder>;

// Finds a process's cgroups from its /proc/PID/mountinfo and /proc/PID/cgroup.
// A controller that v1 does not have is looked for in v2.
CgroupFolders FindOwnCgroups(absl::string_view mountinfo,
                             absl::string_view membership);

// Readies `own` to hold jobs' cgroups, and removes those whose name starts with
// `prefix`. On v2 that may move this process into a leaf. A controller that
// cannot be used is left out of the result, and explained in `gaps`.
CgroupFolders ClaimCgroups(CgroupFolders own, const std::string& prefix,
                           std::vector<std::string>& gaps);

// The launcher shares the job's cgroup, and must live to report its end.
inline constexpr uint64_t kLeastMemoryLimit = uint64_t{16} << 20;

struct Limits {
  // The kernel's numbers, ascending. No nodes means all.
  std::vector<int> cpus;
  std::vector<int> numa_nodes;
  // 0 means no limit.
  uint64_t memory_bytes = 0;
  uint32_t processes = 0;
  // Device files.
  std::vector<Path> denied_nodes;

  bool operator==(const Limits&) const = default;
};

// How often the kernel has enforced a limit.
struct LimitCounts {
  uint64_t memory_kills = 0;
  uint64_t refused_forks = 0;
};

// One cgroup in each hierarchy, for one job after another. Not thread-safe.
class Cgroup {
 public:
  Cgroup(CgroupFolders parents, const std::string& name);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  // Removes the folders that no process is in.
  ~Cgroup();

  // Sets the limits, and makes the folders on first use. It does nothing if
  // `limits` are unchanged.
  absl::Status Apply(const Limits& limits);
  // A single-threaded process joins the cgroup by writing "0" to each of these
  // files.
  std::vector<std::string> JoinFiles() const;
  LimitCounts ReadCounts();
  // The anonymous and shared memory of all its processes, without the page
  // cache. Absent if the cgroup cannot tell.
  std::optional<uint64_t> ReadMemory();

 private:
  bool Controls(const std::string& controller) const {
    return folders_.contains(controller);
  }
  absl::Status Write(const std::string& controller, const std::string& file,
                     absl::string_view value) const;
  std::string Read(const std::string& controller, const char* file);
  absl::Status ChooseNodes(const std::vector<int>& nodes) const;
  absl::Status LimitMemory(uint64_t bytes) const;
  absl::Status DenyDevices(const std::vector<Path>& nodes) const;

  CgroupFolders folders_;
  std::optional<Limits> applied_;
  // The control files that are read for every launch, kept open.
  std::map<std::string, Fd> files_;
};

}  // namespace samerig::isolation
