#include <absl/strings/str_format.h>
#include <level_zero/ze_api.h>

#include <algorithm>

#include "agent/devices/probe/drm_driver.h"
#include "agent/devices/protocol/system.h"
#include "common/base/status.h"

// Calls a function of the loader, with the header's types.
#define ZE(function, ...)            \
  library_.Call<decltype(function)>( \
      #function, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, __VA_ARGS__)

namespace samerig::devices {
namespace {

absl::Status Check(const char* what, ze_result_t result) {
  if (result == ZE_RESULT_SUCCESS) return absl::OkStatus();
  const char* meaning = "";
  if (result == ZE_RESULT_ERROR_UNINITIALIZED) meaning = ": no usable driver";
  if (result == ZE_RESULT_ERROR_DEVICE_LOST) meaning = ": the device is lost";
  return absl::UnavailableError(
      absl::StrFormat("%s failed%s (Level Zero error 0x%x)", what, meaning,
                      static_cast<unsigned>(result)));
}

// Asks for the count, and then for that many.
template <typename T, typename Fill>
std::vector<T> All(const T& blank, const Fill& fill) {
  uint32_t count = 0;
  if (fill(&count, nullptr) != ZE_RESULT_SUCCESS) return {};
  std::vector<T> items(count, blank);
  if (fill(&count, items.data()) != ZE_RESULT_SUCCESS) return {};
  return items;
}

class LevelZeroDriver : public DrmDriver {
 public:
  explicit LevelZeroDriver(const wire::Request& request)
      : DrmDriver(request), library_(request.library()) {}

  absl::StatusOr<std::vector<wire::Gpu>> List() override {
    RETURN_IF_ERROR(library_.Load());
    RETURN_IF_ERROR(Check("zeInit", ZE(zeInit, ZE_INIT_FLAG_GPU_ONLY)));
    std::vector<wire::Gpu> cards;
    for (ze_driver_handle_t driver :
         All(ze_driver_handle_t{}, [&](uint32_t* count, auto out) {
           return ZE(zeDriverGet, count, out);
         })) {
      for (ze_device_handle_t device :
           All(ze_device_handle_t{}, [&](uint32_t* count, auto out) {
             return ZE(zeDeviceGet, driver, count, out);
           })) {
        Add(driver, device, cards);
      }
    }
    AddUnlistedCards(cards);
    NumberIntelCards(cards);
    return cards;
  }

 private:
  std::string Version(ze_driver_handle_t driver) const {
    ze_driver_properties_t properties = {ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    if (ZE(zeDriverGetProperties, driver, &properties) != ZE_RESULT_SUCCESS) {
      return "";
    }
    const uint32_t version = properties.driverVersion;
    return absl::StrFormat("%d.%d.%d", version >> 24, version >> 16 & 0xFF,
                           version & 0xFFFF);
  }

  uint64_t MemoryBytes(ze_device_handle_t device) const {
    uint64_t bytes = 0;
    for (const ze_device_memory_properties_t& memory : All(
             ze_device_memory_properties_t{
                 ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES},
             [&](uint32_t* count, auto out) {
               return ZE(zeDeviceGetMemoryProperties, device, count, out);
             })) {
      bytes += memory.totalSize;
    }
    return bytes;
  }

  void Add(ze_driver_handle_t driver, ze_device_handle_t device,
           std::vector<wire::Gpu>& cards) const {
    ze_device_properties_t properties = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
        .type = ZE_DEVICE_TYPE_GPU};
    if (ZE(zeDeviceGetProperties, device, &properties) != ZE_RESULT_SUCCESS ||
        properties.type != ZE_DEVICE_TYPE_GPU) {
      return;
    }
    wire::Gpu& gpu = cards.emplace_back();
    ze_pci_ext_properties_t pci = {ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    if (ZE(zeDevicePciGetPropertiesExt, device, &pci) == ZE_RESULT_SUCCESS) {
      const ze_pci_address_ext_t& at = pci.address;
      gpu.set_card(PciAddress(at.domain, at.bus, at.device, at.function));
      gpu.mutable_device()->set_pci_address(gpu.card());
    } else {
      gpu.set_card(UuidName(properties.uuid.id));
    }
    gpu.mutable_device()->set_id(gpu.card());
    NameGpu("intel", properties.name, Version(driver), MemoryBytes(device),
            gpu);
    SetLabel("gpu.adapters", "level_zero,level_zero_v2", gpu);
    uint32_t tiles = 0;
    ZE(zeDeviceGetSubDevices, device, &tiles, nullptr);
    gpu.set_tiles(tiles);
    if ((properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED) != 0) {
      SetLabel("gpu.integrated", "true", gpu);
    }
    if (const ze_result_t status = ZE(zeDeviceGetStatus, device);
        status == ZE_RESULT_ERROR_DEVICE_LOST) {
      gpu.mutable_reading()->set_failure(
          std::string(Check("zeDeviceGetStatus", status).message()));
    }
  }

  // The runtime leaves out a card that it cannot start.
  void AddUnlistedCards(std::vector<wire::Gpu>& cards) const {
    const auto unplaced = [](const wire::Gpu& gpu) {
      return gpu.device().pci_address().empty();
    };
    if (std::ranges::any_of(cards, unplaced)) return;
    for (const Path& card : IntelCards(root())) {
      const std::string address = LinkName(card / "device");
      if (std::ranges::count(cards, address, &wire::Gpu::card) > 0) continue;
      // A card that we may not open is reserved for someone else, and is not
      // broken.
      const std::vector<Path> nodes = Glob(card, "device/drm/renderD*");
      if (nodes.empty() ||
          !OpenFile(root() / "dev/dri" / nodes[0].filename(), O_RDWR).ok()) {
        continue;
      }
      wire::Gpu& gpu = cards.emplace_back();
      gpu.set_card(address);
      gpu.mutable_device()->set_id(address);
      gpu.mutable_device()->set_pci_address(address);
      NameGpu("intel", "Intel GPU " + ReadText(card / "device/device"), "", 0,
              gpu);
      gpu.mutable_reading()->set_failure(
          "the kernel has it, and Level Zero does not list it");
    }
  }

  Library library_;
};

}  // namespace

std::unique_ptr<Driver> MakeLevelZeroDriver(const wire::Request& request) {
  return std::make_unique<LevelZeroDriver>(request);
}

}  // namespace samerig::devices
