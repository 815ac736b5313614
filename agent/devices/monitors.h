#pragma once

#include <memory>
#include <span>

#include "agent/devices/lease.h"
#include "agent/devices/options.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// Watches the host, and `gpus` if there are any, which share one backend.
// `cpu` is one of the job's. `options` must outlive the monitor.
std::unique_ptr<Monitor> MakeMonitor(const Options& options, int cpu,
                                     std::span<const wire::Gpu> gpus,
                                     OwnsProcess owns);

}  // namespace samerig::devices
