#pragma once

#include <absl/status/statusor.h>

#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// Asks hwloc. Finding PCI devices takes most of the time.
absl::StatusOr<wire::Topology> ReadTopology(bool with_pci);

}  // namespace samerig::devices
