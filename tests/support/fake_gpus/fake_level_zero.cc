// A Level Zero driver, showing $FAKE_GPUS/intel. The real loader takes it from
// ZE_ENABLE_ALT_DRIVERS. The file `hierarchy` holds the default of
// ZE_FLAT_DEVICE_HIERARCHY. Without that file this acts as a driver from before
// 2023, which lists only whole cards. Each initialisation, which in a real
// driver opens every card, adds a character to the file `starts`.
#include <level_zero/ze_ddi.h>

#include <algorithm>

#include "tests/support/fake_gpus/scenario.h"

namespace {

using samerig::fake::Node;

Node* System() { return Node::Vendor("intel"); }
Node* Gpu(ze_device_handle_t device) { return reinterpret_cast<Node*>(device); }
ze_result_t InjectFaults(const Node* node) {
  return static_cast<ze_result_t>(node->InjectFaults());
}

bool TilesAreDevices() {
  if (!System()->Has("hierarchy")) return false;
  const char* asked = std::getenv("ZE_FLAT_DEVICE_HIERARCHY");
  return (asked != nullptr ? asked : System()->Text("hierarchy")) !=
         "COMPOSITE";
}

// Like Intel's driver, it obeys the mask, and sorts by address only if told.
ze_result_t ListDevices(ze_driver_handle_t /*driver*/, uint32_t* count,
                        ze_device_handle_t* out) {
  std::vector<Node*> gpus = System()->Children();
  if (std::getenv("ZE_ENABLE_PCI_ID_DEVICE_ORDER") != nullptr) {
    std::ranges::sort(gpus, {}, [](Node* gpu) { return gpu->Text("pci"); });
  }
  if (TilesAreDevices()) {
    std::vector<Node*> tiles;
    for (Node* gpu : gpus) {
      tiles.insert(tiles.end(), std::max<uint64_t>(1, gpu->Number("tiles")),
                   gpu);
    }
    gpus = tiles;
  }
  if (const char* mask = std::getenv("ZE_AFFINITY_MASK")) {
    gpus = {gpus.at(std::stoul(mask))};
  }
  *count = gpus.size();
  for (size_t i = 0; out != nullptr && i < gpus.size(); ++i) {
    out[i] = reinterpret_cast<ze_device_handle_t>(gpus[i]);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t Properties(ze_device_handle_t device, ze_device_properties_t* out) {
  const Node* gpu = Gpu(device);
  out->type = ZE_DEVICE_TYPE_GPU;
  out->flags = gpu->Has("integrated") ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0;
  std::ranges::fill(out->uuid.id, 0xAB);
  std::snprintf(out->name, sizeof out->name, "%s", gpu->Text("name").c_str());
  return ZE_RESULT_SUCCESS;
}

// Reports one memory for each tile.
ze_result_t Memories(ze_device_handle_t device, uint32_t* count,
                     ze_device_memory_properties_t* out) {
  *count = std::max<uint64_t>(1, Gpu(device)->Number("tiles"));
  for (uint32_t i = 0; out != nullptr && i < *count; ++i) {
    out[i].totalSize = (Gpu(device)->Number("memory_mib") << 20) / *count;
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t /*version*/,
                                     ze_global_dditable_t* pDdiTable) {
  pDdiTable->pfnInit = [](ze_init_flags_t) {
    System()->Append("starts", ".");
    return InjectFaults(System());
  };
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t /*version*/,
                                     ze_driver_dditable_t* pDdiTable) {
  pDdiTable->pfnGet = [](uint32_t* count, ze_driver_handle_t* out) {
    *count = 1;
    if (out != nullptr) *out = reinterpret_cast<ze_driver_handle_t>(System());
    return ZE_RESULT_SUCCESS;
  };
  pDdiTable->pfnGetProperties = [](ze_driver_handle_t,
                                   ze_driver_properties_t* out) {
    out->driverVersion = System()->Number("driver");
    return ZE_RESULT_SUCCESS;
  };
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t /*version*/,
                                     ze_device_dditable_t* pDdiTable) {
  pDdiTable->pfnGet = ListDevices;
  pDdiTable->pfnGetProperties = Properties;
  pDdiTable->pfnGetMemoryProperties = Memories;
  pDdiTable->pfnGetStatus = [](ze_device_handle_t device) {
    return InjectFaults(Gpu(device));
  };
  pDdiTable->pfnGetSubDevices = [](ze_device_handle_t device, uint32_t* count,
                                   ze_device_handle_t*) {
    *count = TilesAreDevices() ? 0 : Gpu(device)->Number("tiles");
    return ZE_RESULT_SUCCESS;
  };
  pDdiTable->pfnPciGetPropertiesExt = [](ze_device_handle_t device,
                                         ze_pci_ext_properties_t* out) {
    ze_pci_address_ext_t& at = out->address;
    return Gpu(device)->Address(at.domain, at.bus, at.device)
               ? ZE_RESULT_SUCCESS
               : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  };
  return ZE_RESULT_SUCCESS;
}
