#include "agent/devices/cores.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

namespace samerig::devices {
namespace {

// With at least this many cores, one is set aside for the agent. With fewer,
// the job gains more from that core than from being undisturbed.
constexpr size_t kMinCoresForAgentCore = 4;

}  // namespace

std::string FormatList(const std::vector<int>& numbers) {
  std::string text;
  for (size_t first = 0; first < numbers.size();) {
    size_t end = first + 1;
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    absl::StrAppend(&text, text.empty() ? "" : ",", numbers[first]);
    if (end - first > 1) absl::StrAppend(&text, "-", numbers[end - 1]);
    first = end;
  }
  return text;
}

std::vector<int> ParseList(absl::string_view text) {
  std::vector<int> numbers;
  for (absl::string_view range : absl::StrSplit(text, ',')) {
    const std::vector<absl::string_view> ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    if (absl::SimpleAtoi(ends.front(), &first) &&
        absl::SimpleAtoi(ends.back(), &last)) {
      while (first <= last) numbers.push_back(first++);
    }
  }
  return numbers;
}

CorePlan::CorePlan(const wire::Topology& topology,
                   const std::vector<int>& granted,
                   const std::vector<std::vector<int>>& designs) {
  const std::set<int> allowed(granted.begin(), granted.end());
  for (const wire::Topology::Core& found : topology.cores()) {
    Core core = {.numa_node = found.numa_node(), .kind = found.kind()};
    for (const int cpu : found.cpus()) {
      if (allowed.empty() || allowed.contains(cpu)) core.cpus.push_back(cpu);
    }
    if (!core.cpus.empty()) cores_.push_back(std::move(core));
  }
  if (cores_.empty()) return;
  // Where hwloc cannot rank them, the fast cores come first.
  const Core& fastest = *std::ranges::max_element(cores_, {}, &Core::kind);
  const auto design_of = [&](const Core& core) -> ptrdiff_t {
    if (designs.empty()) return core.kind;
    return std::ranges::find_if(designs,
                                [&](const std::vector<int>& cpus) {
                                  return std::ranges::count(cpus,
                                                            core.cpus[0]) > 0;
                                }) -
           designs.begin();
  };
  for (const Core& core : cores_) {
    if (design_of(core) == design_of(fastest)) {
      job_cores_.push_back(core);
    } else if (!std::exchange(is_hybrid_, true)) {
      agent_cpus_ = core.cpus;
    }
  }
  if (is_hybrid_) return;
  agent_cpus_ = Cpus();
  // The agent takes the first core, where most interrupts land anyway.
  if (cores_.size() >= kMinCoresForAgentCore) {
    agent_cpus_ = cores_[0].cpus;
    job_cores_.erase(job_cores_.begin());
  }
}

std::vector<int> CorePlan::Cpus() const { return CpusOf(cores_); }

std::vector<int> CorePlan::CpusOf(Cores cores) {
  std::set<int> cpus;
  for (const Core& core : cores)
    cpus.insert(core.cpus.begin(), core.cpus.end());
  return {cpus.begin(), cpus.end()};
}

// The job cores on the GPU's NUMA node, or all job cores if that node is
// unknown or has none.
std::vector<CorePlan::Core> CorePlan::Near(const wire::Gpu& gpu) const {
  std::vector<Core> near;
  for (const Core& core : JobCores()) {
    if (gpu.device().has_numa_node() &&
        core.numa_node == static_cast<int>(gpu.device().numa_node())) {
      near.push_back(core);
    }
  }
  if (near.empty()) near.assign(JobCores().begin(), JobCores().end());
  return near;
}

std::vector<CorePlan::Core> CorePlan::ShareOf(
    const wire::Gpu& gpu, std::span<const wire::Gpu> neighbours) const {
  if (neighbours.empty() || neighbours.size() > JobCores().size()) {
    return Near(gpu);
  }
  // The GPUs that compete for one GPU's nearest cores.
  const auto rivals_of = [&](const wire::Gpu& one) {
    std::vector<std::string> ids;
    for (const wire::Gpu& other : neighbours) {
      if (CpusOf(Near(other)) == CpusOf(Near(one))) {
        ids.push_back(other.device().id());
      }
    }
    return ids;
  };
  std::vector<Core> pool = Near(gpu);
  std::vector<std::string> rivals = rivals_of(gpu);
  // Separate cores matter more than near ones.
  if (std::ranges::any_of(neighbours, [&](const wire::Gpu& other) {
        const size_t near = Near(other).size();
        const size_t count = rivals_of(other).size();
        return near < count ||
               (near == JobCores().size() && count < neighbours.size());
      })) {
    pool.assign(JobCores().begin(), JobCores().end());
    rivals.clear();
    for (const wire::Gpu& other : neighbours) {
      rivals.push_back(other.device().id());
    }
  }
  const size_t each = pool.size() / rivals.size();
  const auto start =
      pool.begin() +
      each * (std::ranges::find(rivals, gpu.device().id()) - rivals.begin());
  return {start, start + each};
}

void CorePlan::Place(std::span<const wire::Gpu> own,
                     std::span<const wire::Gpu> neighbours,
                     Placement& placement) const {
  std::vector<Core> cores;
  if (own.empty()) cores.assign(JobCores().begin(), JobCores().end());
  for (const wire::Gpu& gpu : own) {
    std::ranges::move(ShareOf(gpu, neighbours), std::back_inserter(cores));
  }
  std::set<int> nodes;
  for (const Core& core : cores) nodes.insert(core.numa_node);
  placement.cpus = CpusOf(cores);
  placement.numa_nodes.assign(nodes.begin(), nodes.end());
  placement.agent_cpus = agent_cpus_;
}

absl::Status CorePlan::Narrow(size_t count, Placement& placement) const {
  std::map<int, std::vector<const Core*>, std::greater<>> by_kind;
  for (const Core& core : cores_) {
    if (std::ranges::binary_search(placement.cpus, core.cpus[0])) {
      by_kind[core.kind].push_back(&core);
    }
  }
  size_t most = 0;
  for (const auto& [kind, cores] : by_kind) {
    most = std::max(most, cores.size());
    if (cores.size() < count) continue;
    std::set<int> cpus;
    std::set<int> nodes;
    // Take the last cores, since most interrupts land on the first.
    for (const Core* core : std::span(cores).last(count)) {
      cpus.insert(core->cpus[0]);
      nodes.insert(core->numa_node);
    }
    placement.cpus.assign(cpus.begin(), cpus.end());
    placement.numa_nodes.assign(nodes.begin(), nodes.end());
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "`cores` is ", count, ", but this machine can give the job only ", most,
      by_kind.size() > 1 ? " of one kind" : "",
      "; lower `cores`, or choose a larger machine with `needs` on cpu.cores"));
}

}  // namespace samerig::devices
