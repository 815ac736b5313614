// What the kernel says about the machine as a whole.
#pragma once

#include <string>
#include <vector>

#include "agent/devices/protocol/probe.pb.h"
#include "common/base/file.h"

namespace samerig::devices {

// Changes with each boot.
std::string BootId(const Path& root);

// The CPUs of each design of core, as the kernel's performance counters group
// them. Cores that differ only in their boost clock are of one design. Empty if
// the kernel has no such counters.
std::vector<std::vector<int>> CoreDesigns(const Path& root);

// The governors of `cpus`, each named once. Empty without cpufreq.
std::string Governors(const Path& root, const std::vector<int>& cpus);
// The settings that switch the governors of `cpus` to `performance`.
std::vector<wire::Setting> GovernorSettings(const Path& root,
                                            const std::vector<int>& cpus);

// The NUMA nodes that a job may take memory from if its cores are on the nodes
// `local`: those nodes, and the ones without processors, which hold a GPU's
// memory.
std::vector<int> MemoryNodes(const Path& root, const std::vector<int>& local);

// Labels, the fingerprint, the host's id and the `cpu` device.
v1::MachineInfo DescribeHost(const Path& root, const wire::Topology& topology,
                             size_t core_count);

}  // namespace samerig::devices
