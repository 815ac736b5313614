// Which cores a job gets.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include <span>
#include <string>
#include <vector>

#include "agent/devices/lease.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// Reads what FormatList writes.
std::vector<int> ParseList(absl::string_view text);

// Divides whole cores, so that no two users share one through SMT. The answer
// depends only on the hardware, so a device gets the same cores in every job.
class CorePlan {
 public:
  // Only the `granted` CPUs are used; if that is empty, all. `designs` is as
  // CoreDesigns gives it.
  CorePlan(const wire::Topology& topology, const std::vector<int>& granted,
           const std::vector<std::vector<int>>& designs = {});

  // The number of granted cores.
  size_t core_count() const { return cores_.size(); }
  std::vector<int> Cpus() const;
  // The cores of the fastest design that are not the agent's.
  size_t job_core_count() const { return job_cores_.size(); }
  // Whether some cores are of a slower design. A job gets those only if its
  // `cores` setting asks for more than the fast ones can give.
  bool is_hybrid() const { return is_hybrid_; }

  // Fills in `cpus`, `numa_nodes` and `agent_cpus` for a job on the GPUs `own`,
  // or for a `cpu` job if `own` is empty. `neighbours` are all the GPUs that
  // may run jobs at the same time, including `own`. It is empty if jobs run one
  // at a time.
  void Place(std::span<const wire::Gpu> own,
             std::span<const wire::Gpu> neighbours, Placement& placement) const;

  // Narrows a placement to `count` of its cores, with one CPU of each. All are
  // of the fastest kind that has so many. InvalidArgument: no kind has enough.
  absl::Status Narrow(size_t count, Placement& placement) const;

 private:
  struct Core {
    std::vector<int> cpus;
    int numa_node = 0;
    int kind = 0;
  };
  using Cores = std::span<const Core>;

  Cores JobCores() const { return job_cores_; }
  std::vector<Core> Near(const wire::Gpu& gpu) const;
  std::vector<Core> ShareOf(const wire::Gpu& gpu,
                            std::span<const wire::Gpu> neighbours) const;
  static std::vector<int> CpusOf(Cores cores);

  std::vector<Core> cores_;
  std::vector<Core> job_cores_;
  std::vector<int> agent_cpus_;
  bool is_hybrid_ = false;
};

}  // namespace samerig::devices
