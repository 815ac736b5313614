#include "agent/devices/host.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "agent/devices/cores.h"
#include "agent/devices/protocol/system.h"
#include "common/base/digest.h"
#include "common/base/text.h"

namespace samerig::devices {
namespace {

// Several CPUs may share one file.
std::set<Path> GovernorFiles(const Path& root, const std::vector<int>& cpus) {
  std::set<Path> files;
  for (const int cpu : cpus) {
    std::error_code absent;
    const Path file = std::filesystem::canonical(
        root / absl::StrCat("sys/devices/system/cpu/cpu", cpu,
                            "/cpufreq/scaling_governor"),
        absent);
    if (!absent) files.insert(file);
  }
  return files;
}

// Cloned disks share a machine id, and many hosts are called localhost.
std::string HostId(const Path& root, const std::string& name) {
  constexpr size_t kLength = 16;
  return Digest(absl::StrCat("samerig host\n", name, "\n",
                             ReadText(root / "etc/machine-id")))
      .substr(0, kLength);
}

}  // namespace

std::string BootId(const Path& root) {
  return ReadText(root / "proc/sys/kernel/random/boot_id");
}

std::vector<std::vector<int>> CoreDesigns(const Path& root) {
  const Path counters = root / "sys/bus/event_source/devices";
  std::vector<std::vector<int>> designs;
  for (const Path& file : Glob(counters, "*/cpus")) {
    designs.push_back(ParseList(ReadText(file)));
  }
  // A counter that covers every core has no `cpus` file. All cores are then of
  // one design.
  if (designs.empty() && Exists(counters / "cpu")) designs.emplace_back();
  return designs;
}

std::string Governors(const Path& root, const std::vector<int>& cpus) {
  std::set<std::string> names;
  for (const Path& file : GovernorFiles(root, cpus)) {
    names.insert(ReadText(file));
  }
  return absl::StrJoin(names, ",");
}

std::vector<wire::Setting> GovernorSettings(const Path& root,
                                            const std::vector<int>& cpus) {
  std::vector<wire::Setting> settings;
  for (const Path& file : GovernorFiles(root, cpus)) {
    wire::Setting& setting = settings.emplace_back();
    setting.set_target(file);
    setting.set_locked("performance");
    setting.set_unlocked(ReadText(file));
  }
  return settings;
}

std::vector<int> MemoryNodes(const Path& root, const std::vector<int>& local) {
  const std::vector<int> with_cpus =
      ParseList(ReadText(root / "sys/devices/system/node/has_cpu"));
  if (with_cpus.empty()) return local;
  std::vector<int> allowed = ParseList(
      FieldOf(ReadText(root / "proc/self/status"), "Mems_allowed_list"));
  if (allowed.empty()) return local;
  const auto is_local = [&](int node) {
    return std::ranges::binary_search(local, node);
  };
  // The local nodes may have no memory that we can use. Then all allowed nodes
  // stay.
  if (std::ranges::any_of(allowed, is_local)) {
    std::erase_if(allowed, [&](int node) {
      return !is_local(node) && std::ranges::binary_search(with_cpus, node);
    });
  }
  return allowed;
}

v1::MachineInfo DescribeHost(const Path& root, const wire::Topology& topology,
                             size_t core_count) {
  utsname system = {};
  uname(&system);
  const std::string model =
      topology.cpu_model().empty() ? system.machine : topology.cpu_model();
  v1::MachineInfo info;
  auto& labels = *info.mutable_labels();
  labels["cpu.model"] = model;
  labels["cpu.arch"] = system.machine;
  labels["cpu.cores"] = absl::StrCat(core_count);
  labels["memory"] = MemoryLabel(topology.memory_bytes());
  labels["kernel"] = Printable(system.release);
  v1::Fingerprint& fingerprint = *info.mutable_fingerprint();
  fingerprint.set_host(Printable(system.nodename));
  fingerprint.set_kernel(labels["kernel"]);
  fingerprint.set_cpu_model(model);
  info.set_host_id(HostId(root, fingerprint.host()));
  v1::Device& cpu = *info.add_devices();
  cpu.set_id("cpu");
  cpu.set_model(model);
  return info;
}

}  // namespace samerig::devices
