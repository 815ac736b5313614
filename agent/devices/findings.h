// What hurts measurements, each with the command that mends it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "agent/devices/cores.h"
#include "agent/devices/options.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// These report only settings, and never a reading that drifts, because the list
// is sent to the coordinator whenever it changes.
std::vector<v1::Finding> ExamineHost(const Options& options,
                                     const CorePlan& cores);
std::vector<v1::Finding> ExamineGpus(const Options& options,
                                     const CorePlan& cores,
                                     std::span<const wire::Gpu> gpus);

// For a backend that could not list the cards that the kernel shows.
v1::Finding BackendFailed(wire::Backend backend, const absl::Status& why);

// "python3 (pid 4242)".
std::string DescribeProcess(const wire::Process& process);

}  // namespace samerig::devices
