#include "agent/devices/selectors.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>

#include "agent/devices/protocol/system.h"

namespace samerig::devices {
namespace {

constexpr char kNvidiaSelector[] = "CUDA_VISIBLE_DEVICES";
constexpr char kIntelSelector[] = "ZE_AFFINITY_MASK";
constexpr char kOtherSelector[] = "GPU_DEVICE_ORDINAL";

std::string VendorOf(const wire::Gpu& gpu) {
  return gpu.backend() == wire::BACKEND_NVML
             ? "nvidia"
             : LabelOf(gpu.device(), "gpu.vendor");
}

void SelectByIndex(const char* selector, std::span<const wire::Gpu> gpus,
                   Placement& placement) {
  std::vector<unsigned> indices;
  for (const wire::Gpu& gpu : gpus) indices.push_back(gpu.index());
  std::ranges::sort(indices);
  placement.env[selector] = absl::StrJoin(indices, ",");
  // A card that has no nodes of its own keeps its neighbours, and its index.
  if (LabelOf(gpus[0].device(), "gpu.kernel_driver").empty()) return;
  std::iota(indices.begin(), indices.end(), 0);
  placement.env_if_denied[selector] = absl::StrJoin(indices, ",");
}

}  // namespace

std::map<std::string, std::string> PinnedOrder() {
  return {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
          {"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"},
          {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}};
}

bool IsSelector(const std::string& name) {
  return name == kNvidiaSelector || name == kIntelSelector ||
         name == kOtherSelector || name == "ROCR_VISIBLE_DEVICES";
}

bool IsGranted(const Grant& grant, const wire::Gpu& gpu, bool or_instance) {
  const std::string vendor = VendorOf(gpu);
  const auto& entries = vendor == "nvidia"  ? grant.nvidia
                        : vendor == "intel" ? grant.intel
                                            : grant.other;
  const std::string index = absl::StrCat(gpu.index());
  return !entries ||
         std::ranges::any_of(*entries, [&](const std::string& entry) {
           // CUDA takes the start of a UUID.
           if (absl::StartsWith(entry, "GPU-")) {
             return absl::StartsWithIgnoreCase(gpu.card(), entry);
           }
           if (absl::StartsWith(entry, "MIG-")) {
             return or_instance ||
                    absl::StartsWithIgnoreCase(gpu.device().id(), entry);
           }
           return entry == index;
         });
}

std::vector<Path> FindGpuNodes(const Path& root) {
  return Glob(root,
              "dev/{nvidia[0-9]*,nvidiactl,nvidia-uvm*,nvidia-caps/*,"
              "dri/card*,dri/renderD*,kfd,dxg}");
}

void Select(std::span<const wire::Gpu> gpus, const Path& root,
            std::span<const Path> all_nodes, Placement& placement) {
  std::vector<std::string> ids;
  std::vector<Path> needed;
  for (const wire::Gpu& gpu : gpus) {
    ids.push_back(gpu.device().id());
    for (const std::string& node : gpu.nodes()) needed.push_back(root / node);
  }
  for (const Path& node : all_nodes) {
    (std::ranges::count(needed, node) > 0 ? placement.allowed_nodes
                                          : placement.denied_nodes)
        .push_back(node);
  }
  // An empty mask would show every Intel GPU; an index past the end shows none.
  placement.env = {{"SAMERIG_DEVICE", "cpu"},
                   {kNvidiaSelector, ""},
                   {kIntelSelector, "9999"},
                   {kOtherSelector, "-1"}};
  if (gpus.empty()) return;
  placement.env.merge(PinnedOrder());
  placement.env["SAMERIG_DEVICE"] = absl::StrJoin(ids, ",");
  const std::string vendor = VendorOf(gpus[0]);
  if (vendor == "nvidia") {
    placement.env[kNvidiaSelector] = absl::StrJoin(ids, ",");
  } else {
    SelectByIndex(vendor == "intel" ? kIntelSelector : kOtherSelector, gpus,
                  placement);
  }
}

}  // namespace samerig::devices
