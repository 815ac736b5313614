// The environment variables that choose a GPU, and the files that open one.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "agent/devices/lease.h"
#include "agent/devices/options.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// The variables that fix the order of GPUs, so that an index means the same
// card to the probe and to a job.
std::map<std::string, std::string> PinnedOrder();
// Whether the variable hides GPUs from a program.
bool IsSelector(const std::string& name);

// Whether the grant names this GPU or its card. With `or_instance`, also
// whether it may name an instance that is yet to be found on the card.
bool IsGranted(const GrantedHardware& grant, const wire::Gpu& gpu,
               bool or_instance);

// Whether the grant names some of an Intel card's tiles, but not all.
bool IsPartlyGranted(const GrantedHardware& grant, const wire::Gpu& gpu);

// Whether a job that does not choose sees this card's tiles as devices.
bool IsFlatByDefault(const wire::Gpu& gpu);

// Every GPU's device files.
std::vector<Path> FindGpuNodes(const Path& root);

// Fills in the environment and nodes of a job on `gpus`, or if none, on `cpu`.
void Select(std::span<const wire::Gpu> gpus, const Options& options,
            std::span<const Path> all_nodes, Placement& placement);

}  // namespace samerig::devices
