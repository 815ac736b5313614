#include "agent/devices/selectors.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "agent/devices/protocol/system.h"

namespace samerig::devices {
namespace {

constexpr char kNvidiaSelector[] = "CUDA_VISIBLE_DEVICES";
constexpr char kAmdSelector[] = "ROCR_VISIBLE_DEVICES";
constexpr char kHipSelector[] = "HIP_VISIBLE_DEVICES";
constexpr char kOtherSelector[] = "GPU_DEVICE_ORDINAL";

std::string VendorOf(const wire::Gpu& gpu) {
  return gpu.backend() == wire::BACKEND_NVML
             ? "nvidia"
             : LabelOf(gpu.device(), "gpu.vendor");
}

// "0,1,2" for 3.
std::string FirstIndices(size_t count) {
  std::vector<unsigned> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return absl::StrJoin(indices, ",");
}

// Whether the card's own device files are known. If not, the other cards cannot
// be denied to the job, and this card keeps its index.
bool HasOwnNodes(const wire::Gpu& gpu) {
  return !LabelOf(gpu.device(), "gpu.kernel_driver").empty();
}

void SelectByIndex(const char* selector, std::span<const wire::Gpu> gpus,
                   Placement& placement) {
  std::set<unsigned> indices;
  for (const wire::Gpu& gpu : gpus) indices.insert(gpu.index());
  placement.env[selector] = absl::StrJoin(indices, ",");
  if (HasOwnNodes(gpus[0])) {
    placement.env_if_denied[selector] = FirstIndices(indices.size());
  }
}

void SelectTiles(std::span<const wire::Gpu> gpus, Placement& placement) {
  if (gpus[0].hierarchy() == wire::HIERARCHY_ONLY_COMPOSITE) return;
  std::set<unsigned> tiles;
  for (const wire::Gpu& gpu : gpus) {
    for (unsigned i = 0; i < gpu.tiles(); ++i)
      tiles.insert(gpu.first_tile() + i);
  }
  placement.flat = {absl::StrJoin(tiles, ","), IsFlatByDefault(gpus[0])};
  placement.flat_if_denied = placement.flat;
  if (HasOwnNodes(gpus[0])) {
    placement.flat_if_denied.mask = FirstIndices(tiles.size());
  }
}

// How many of a card's tiles the agent's own mask names.
unsigned GrantedTiles(const GrantedHardware& grant, const wire::Gpu& gpu) {
  const std::string& asked = grant.intel_hierarchy;
  const bool flat = gpu.hierarchy() != wire::HIERARCHY_ONLY_COMPOSITE &&
                    asked != kComposite &&
                    (asked == kFlat || asked == "COMBINED" ||
                     gpu.hierarchy() == wire::HIERARCHY_FLAT_BY_DEFAULT);
  const auto names = [&](const auto&... entry) {
    return grant.intel &&
           std::ranges::count(*grant.intel, absl::StrCat(entry...)) > 0;
  };
  unsigned count = 0;
  for (unsigned tile = 0; tile < gpu.tiles(); ++tile) {
    count += flat ? names(gpu.first_tile() + tile)
                  : names(gpu.index()) || names(gpu.index(), ".", tile);
  }
  return count;
}

// The folders of the agent's LD_LIBRARY_PATH that hold the vendor's driver. In
// containers and with environment modules, a job could not find the driver
// otherwise. The agent's other folders are not passed on.
std::string DriverFolders(const std::string& vendor, const Options& options) {
  const char* libraries = vendor == "nvidia" ? "{libcuda,libnvidia-ml}.so.1"
                          : vendor == "intel"
                              ? "{libze_intel_gpu.so.1,libze_loader.so.1,"
                                "libigdrcl.so,libigc.so.*,libigdgmm.so.*}"
                              : "{libhsa-runtime64.so.1,libamdocl64.so}";
  std::vector<std::string> folders;
  for (const Path& folder : options.library_folders) {
    if (!Glob(folder, libraries).empty()) {
      folders.push_back(std::filesystem::absolute(folder));
    }
  }
  return absl::StrJoin(folders, ":");
}

}  // namespace

std::map<std::string, std::string> PinnedOrder() {
  return {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
          {"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}};
}

bool IsSelector(const std::string& name) {
  return name == kNvidiaSelector || name == kIntelSelector ||
         name == kOtherSelector || name == kAmdSelector || name == kHipSelector;
}

bool IsGranted(const GrantedHardware& grant, const wire::Gpu& gpu,
               bool or_instance) {
  const std::string vendor = VendorOf(gpu);
  if (vendor == "intel") {
    return !grant.intel || GrantedTiles(grant, gpu) == gpu.tiles();
  }
  const auto& entries = vendor == "nvidia" ? grant.nvidia : grant.other;
  const std::string index = absl::StrCat(gpu.index());
  return !entries ||
         std::ranges::any_of(*entries, [&](const std::string& entry) {
           // CUDA accepts any prefix of a UUID.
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

bool IsPartlyGranted(const GrantedHardware& grant, const wire::Gpu& gpu) {
  const unsigned tiles = grant.intel ? GrantedTiles(grant, gpu) : 0;
  return tiles > 0 && tiles < gpu.tiles();
}

bool IsFlatByDefault(const wire::Gpu& gpu) {
  return gpu.tiles() > 1 && gpu.hierarchy() == wire::HIERARCHY_FLAT_BY_DEFAULT;
}

std::vector<Path> FindGpuNodes(const Path& root) {
  return Glob(root,
              "dev/{nvidia[0-9]*,nvidiactl,nvidia-uvm*,nvidia-caps/*,"
              "dri/card*,dri/renderD*,kfd,dxg}");
}

void Select(std::span<const wire::Gpu> gpus, const Options& options,
            std::span<const Path> all_nodes, Placement& placement) {
  std::vector<std::string> ids;
  std::vector<Path> needed;
  for (const wire::Gpu& gpu : gpus) {
    ids.push_back(gpu.device().id());
    for (const std::string& node : gpu.nodes())
      needed.push_back(options.root / node);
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
                   {kAmdSelector, "-1"},
                   {kOtherSelector, "-1"}};
  if (gpus.empty()) return;
  placement.env.merge(PinnedOrder());
  placement.env[kIntelHierarchy] = kComposite;
  placement.env["SAMERIG_DEVICE"] = absl::StrJoin(ids, ",");
  placement.env["SAMERIG_DEVICE_MODEL"] = gpus[0].device().model();
  const std::string vendor = VendorOf(gpus[0]);
  if (vendor == "nvidia") {
    placement.env[kNvidiaSelector] = absl::StrJoin(ids, ",");
  } else if (vendor == "intel") {
    SelectByIndex(kIntelSelector, gpus, placement);
    SelectTiles(gpus, placement);
  } else if (vendor == "amd") {
    SelectByIndex(kAmdSelector, gpus, placement);
    // The indices of OpenCL and HIP refer to the GPUs that ROCr's selector
    // leaves visible. Without a selector of its own, HIP would read CUDA's.
    placement.env[kOtherSelector] = FirstIndices(gpus.size());
    placement.env[kHipSelector] = FirstIndices(gpus.size());
  } else {
    SelectByIndex(kOtherSelector, gpus, placement);
  }
  const std::string folders = DriverFolders(vendor, options);
  if (!folders.empty()) placement.env["LD_LIBRARY_PATH"] = folders;
}

}  // namespace samerig::devices
