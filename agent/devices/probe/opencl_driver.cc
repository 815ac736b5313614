#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <map>

#include "agent/devices/probe/drm_driver.h"
#include "agent/devices/protocol/system.h"
#include "common/base/status.h"

// Calls a function of the loader, with the header's types.
#define CL(function, ...) \
  library_.Call<decltype(function)>(#function, CL_INVALID_VALUE, __VA_ARGS__)

namespace samerig::devices {
namespace {

std::string VendorName(cl_uint id) {
  static const std::map<cl_uint, std::string> names = {{0x1002, "amd"},
                                                       {0x10DE, "nvidia"},
                                                       {0x13B5, "arm"},
                                                       {0x5143, "qualcomm"},
                                                       {0x8086, "intel"}};
  return names.contains(id) ? names.at(id) : "other";
}

class OpenClDriver : public DrmDriver {
 public:
  explicit OpenClDriver(const wire::Request& request)
      : DrmDriver(request), library_(request.library()) {}

  absl::StatusOr<std::vector<wire::Gpu>> List() override {
    std::vector<wire::Gpu> cards;
    // OpenCL is an extra, which a machine is free to lack.
    if (!library_.Load().ok()) return cards;
    constexpr cl_uint kMost = 64;
    cl_platform_id platforms[kMost];
    cl_uint platform_count = 0;
    CL(clGetPlatformIDs, kMost, &platforms[0], &platform_count);
    for (cl_uint p = 0; p < std::min(platform_count, kMost); ++p) {
      cl_device_id devices[kMost];
      cl_uint count = 0;
      CL(clGetDeviceIDs, platforms[p], CL_DEVICE_TYPE_GPU, kMost, &devices[0],
         &count);
      for (cl_uint d = 0; d < std::min(count, kMost); ++d) {
        wire::Gpu gpu = Describe(devices[d]);
        gpu.set_index(d);
        // Two platforms may offer one card.
        if (!gpu.card().empty() &&
            std::ranges::count(cards, gpu.card(), &wire::Gpu::card) == 0) {
          cards.push_back(std::move(gpu));
        }
      }
    }
    // Intel's selector counts in PCI order, across its platforms.
    std::ranges::sort(cards, {}, &wire::Gpu::card);
    NumberIntelCards(cards);
    return cards;
  }

 private:
  template <typename T>
  std::optional<T> Get(cl_device_id device, cl_device_info what) const {
    T value{};
    if (CL(clGetDeviceInfo, device, what, sizeof value, &value, nullptr) !=
        CL_SUCCESS) {
      return std::nullopt;
    }
    return value;
  }

  std::string Text(cl_device_id device, cl_device_info what) const {
    const auto text = Get<std::array<char, 256>>(device, what);
    return text ? text->data() : "";
  }

  // The device's PCI address, or empty. AMD's runtime gives it only through its
  // own extension.
  std::string Address(cl_device_id device) const {
    if (const auto at = Get<cl_device_pci_bus_info_khr>(
            device, CL_DEVICE_PCI_BUS_INFO_KHR)) {
      return PciAddress(at->pci_domain, at->pci_bus, at->pci_device,
                        at->pci_function);
    }
    constexpr cl_device_info kAmdTopology = 0x4037;
    if (const auto at = Get<std::array<uint8_t, 24>>(device, kAmdTopology)) {
      return PciAddress(0, (*at)[21], (*at)[22], (*at)[23]);
    }
    return "";
  }

  // A GPU with neither address nor UUID gets no id, and is left out.
  wire::Gpu Describe(cl_device_id device) const {
    wire::Gpu gpu;
    gpu.set_card(Address(device));
    gpu.mutable_device()->set_pci_address(gpu.card());
    const auto uuid = Get<std::array<uint8_t, 16>>(device, CL_DEVICE_UUID_KHR);
    if (gpu.card().empty() && uuid) gpu.set_card(UuidName(uuid->data()));
    gpu.mutable_device()->set_id(gpu.card());
    NameGpu(VendorName(Get<cl_uint>(device, CL_DEVICE_VENDOR_ID).value_or(0)),
            Text(device, CL_DEVICE_NAME), Text(device, CL_DRIVER_VERSION),
            Get<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0), gpu);
    SetLabel("gpu.adapters", "opencl", gpu);
    if (LabelOf(gpu.device(), "gpu.vendor") == "intel") {
      gpu.set_tiles(Get<cl_uint>(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES)
                        .value_or(0));
    }
    if (Get<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE) {
      SetLabel("gpu.integrated", "true", gpu);
    }
    if (Get<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE) {
      gpu.mutable_reading()->set_failure("OpenCL says that it is unavailable");
    }
    return gpu;
  }

  Library library_;
};

}  // namespace

std::unique_ptr<Driver> MakeOpenClDriver(const wire::Request& request) {
  return std::make_unique<OpenClDriver>(request);
}

}  // namespace samerig::devices
