// NVML, showing $FAKE_GPUS/nvidia. Each function names the file it reads. A
// card's MIG instances are its folders mig0, mig1 and so on.
#include <cstring>

#include "agent/devices/probe/nvml.h"
#include "tests/support/fake_gpus/scenario.h"

namespace {

namespace nvml = samerig::devices::nvml;
using nvml::Result;
using samerig::fake::Node;

struct Events {
  Node* gpu = nullptr;
  size_t delivered = 0;
};

Node* System() { return Node::Vendor("nvidia"); }

// The driver's version as a number: 535086 for "535.86.05".
int Version() {
  const std::string text = System()->Text("driver");
  return std::stoi(text) * 1000 + std::stoi(text.substr(text.find('.') + 1));
}

Result Check(const Node* gpu, const std::string& file) {
  if (const uint64_t error = gpu->InjectFaults()) return error;
  return gpu->Has(file) ? nvml::kSuccess : nvml::kNotSupported;
}

template <typename T>
Result Read(const Node* gpu, const std::string& file, T* out) {
  const Result result = Check(gpu, file);
  if (result == nvml::kSuccess) *out = gpu->Number(file);
  return result;
}

Result Copy(const Node* node, const char* file, char* out, unsigned size) {
  std::snprintf(out, size, "%s", node->Text(file).c_str());
  return nvml::kSuccess;
}

// Each call adds a character to the file `listings`, so that tests can count
// the calls.
Result Processes(const Node* gpu, const char* file, unsigned* count, char* out,
                 size_t entry_bytes) {
  if (const uint64_t error = gpu->InjectFaults()) return error;
  gpu->Append("listings", ".");
  if (gpu->Has("listing_error")) return gpu->Number("listing_error");
  const std::vector<uint64_t> pids = gpu->Numbers(file);
  const bool fits = pids.size() <= *count;
  *count = pids.size();
  if (!fits) return nvml::kInsufficientSize;
  for (const unsigned pid : pids) {
    std::memset(out, 0, entry_bytes);
    std::memcpy(out, &pid, sizeof pid);
    out += entry_bytes;
  }
  return nvml::kSuccess;
}

// Some driver versions lack this function. A library cannot drop a symbol at
// run time, so this returns the code that the caller uses for a missing one.
Result ProcessesV3(const Node* gpu, const char* file, unsigned* count,
                   char* out) {
  const int version = Version();
  if (version < 510000 || version == 535098) return nvml::kFunctionNotFound;
  const bool wide = version >= 535043 && version <= 535086;
  return Processes(gpu, file, count, out, wide ? 32 : 24);
}

// The file that holds `field`. What a field's number means depends on the
// driver's version.
std::string FieldFile(unsigned field) {
  const int version = Version();
  const unsigned first = version >= 580082 ? 269 : 251;
  if (version >= 575000 && field >= first && field < first + 3) {
    const char* files[] = {"software_thermal_ns", "hardware_thermal_ns",
                           "power_brake_ns"};
    return files[field - first];
  }
  if (version >= 575000 && field >= 251 && field <= 273) return "smoothing";
  if (version >= 565000 && field == 230) return "recovery";
  return field == 74 ? "power_cap_ns" : "absent";
}

Result Lock(const Node* gpu, const std::string& mhz) {
  if (const uint64_t error = gpu->InjectFaults()) return error;
  if (gpu->Has("read_only")) return nvml::kNoPermission;
  gpu->Write("locked_mhz", mhz);
  return nvml::kSuccess;
}

}  // namespace

// A function that gives the number in a file.
#define NUMBER(function, Type, file)                         \
  Result function(Node* gpu, std::add_pointer_t<Type> out) { \
    return Read(gpu, file, out);                             \
  }

extern "C" {

Result nvmlInit_v2() {
  // The real stub library does this, and it must not confuse the agent.
  std::puts("a banner on stdout");
  std::fflush(stdout);
  return System()->InjectFaults();
}
const char* nvmlErrorString(Result result) {
  return result == nvml::kGpuLost ? "GPU is lost" : "Unknown Error";
}
Result nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return Copy(System(), "driver", out, size);
}
Result nvmlDeviceGetCount_v2(unsigned* count) {
  *count = System()->Children().size();
  return nvml::kSuccess;
}
Result nvmlDeviceGetHandleByIndex_v2(unsigned index, Node** out) {
  *out = System()->Children().at(index);
  return (*out)->Number("error");
}
Result nvmlDeviceGetHandleByUUID(const char* uuid, Node** out) {
  for (Node* card : System()->Children()) {
    std::vector<Node*> gpus = card->Children("mig");
    gpus.push_back(card);
    for (Node* gpu : gpus) {
      *out = gpu;
      if (gpu->Text("uuid") == uuid) return card->InjectFaults();
    }
  }
  return nvml::kNotFound;
}
Result nvmlDeviceGetUUID(Node* gpu, char* out, unsigned size) {
  return Copy(gpu, "uuid", out, size);
}
Result nvmlDeviceGetName(Node* gpu, char* out, unsigned size) {
  return Copy(gpu, "name", out, size);
}
Result nvmlDeviceGetPciInfo_v3(Node* gpu, nvml::PciInfo* out) {
  gpu->Address(out->domain, out->bus, out->device);
  return Check(gpu, "pci");
}
Result nvmlDeviceGetMemoryInfo(Node* gpu, nvml::Memory* out) {
  out->total = gpu->Number("memory_mib") << 20;
  return Check(gpu, "memory_mib");
}
Result nvmlDeviceGetCudaComputeCapability(Node* gpu, int* major, int* minor) {
  *major = gpu->Number("sm") / 10;
  *minor = gpu->Number("sm") % 10;
  return Check(gpu, "sm");
}

NUMBER(nvmlDeviceGetMinorNumber, unsigned, "minor")
NUMBER(nvmlDeviceGetPersistenceMode, int, "persistence")
NUMBER(nvmlDeviceGetDisplayActive, int, "display")
NUMBER(nvmlDeviceGetPowerUsage, unsigned, "power_mw")
NUMBER(nvmlDeviceGetPowerManagementLimit, unsigned, "limit_mw")
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, "default_limit_mw")
NUMBER(nvmlDeviceGetTotalEnergyConsumption, uint64_t, "energy_mj")
NUMBER(nvmlDeviceGetCurrentClocksThrottleReasons, uint64_t, "reasons")
NUMBER(nvmlDeviceGetGpuInstanceId, unsigned, "gpu_instance")

Result nvmlDeviceGetTemperature(Node* gpu, int /*sensor*/, unsigned* out) {
  gpu->Append("samples", ".");
  return Read(gpu, "celsius", out);
}
Result nvmlDeviceGetClockInfo(Node* gpu, int /*type*/, unsigned* out) {
  return Read(gpu, gpu->Text("locked_mhz").empty() ? "mhz" : "locked_mhz", out);
}
Result nvmlDeviceGetMaxClockInfo(Node* gpu, int /*type*/, unsigned* out) {
  return Read(gpu, "max_mhz", out);
}
Result nvmlDeviceGetFieldValues(Node* gpu, int count, nvml::FieldValue* out) {
  for (int i = 0; i < count; ++i) {
    out[i].result = Read(gpu, FieldFile(out[i].field), &out[i].value);
  }
  return nvml::kSuccess;
}
Result nvmlDeviceGetComputeRunningProcesses_v2(Node* gpu, unsigned* count,
                                               char* out) {
  return Processes(gpu, "compute_pids", count, out, 24);
}
Result nvmlDeviceGetComputeRunningProcesses_v3(Node* gpu, unsigned* count,
                                               char* out) {
  return ProcessesV3(gpu, "compute_pids", count, out);
}
Result nvmlDeviceGetMPSComputeRunningProcesses_v2(Node* gpu, unsigned* count,
                                                  char* out) {
  return Processes(gpu, "mps_pids", count, out, 24);
}
Result nvmlDeviceGetMPSComputeRunningProcesses_v3(Node* gpu, unsigned* count,
                                                  char* out) {
  return ProcessesV3(gpu, "mps_pids", count, out);
}
Result nvmlDeviceGetGraphicsRunningProcesses_v2(Node* gpu, unsigned* count,
                                                char* out) {
  return Processes(gpu, "graphics_pids", count, out, 24);
}
Result nvmlDeviceGetGraphicsRunningProcesses_v3(Node* gpu, unsigned* count,
                                                char* out) {
  return ProcessesV3(gpu, "graphics_pids", count, out);
}

Result nvmlDeviceGetMigMode(Node* gpu, unsigned* now, unsigned* /*pending*/) {
  return Read(gpu, "mig", now);
}
Result nvmlDeviceGetMaxMigDeviceCount(Node* /*gpu*/, unsigned* out) {
  *out = 7;
  return nvml::kSuccess;
}
Result nvmlDeviceGetMigDeviceHandleByIndex(Node* gpu, unsigned at, Node** out) {
  const std::vector<Node*> instances = gpu->Children("mig");
  if (at >= instances.size()) return nvml::kNotFound;
  *out = instances[at];
  return nvml::kSuccess;
}
Result nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Node* gpu, Node** out) {
  *out = gpu->Parent();
  return nvml::kSuccess;
}

// Tests append errors to the file `xids`. Only those added after registration
// are delivered as events.
Result nvmlEventSetCreate(Events** out) {
  static auto* const sets = new std::vector<Events*>;
  *out = sets->emplace_back(new Events);
  return nvml::kSuccess;
}
Result nvmlDeviceGetSupportedEventTypes(Node* /*gpu*/, uint64_t* out) {
  *out = nvml::kXidEvent;
  return nvml::kSuccess;
}
Result nvmlDeviceRegisterEvents(Node* gpu, uint64_t types, Events* events) {
  if (types != nvml::kXidEvent) return nvml::kNotSupported;
  *events = {gpu, gpu->Numbers("xids").size()};
  return nvml::kSuccess;
}
Result nvmlEventSetWait_v2(Events* events, nvml::Event* out, unsigned /*ms*/) {
  if (events->gpu == nullptr) return nvml::kTimeout;
  const std::vector<uint64_t> xids = events->gpu->Numbers("xids");
  if (events->delivered >= xids.size()) return nvml::kTimeout;
  *out = {.type = nvml::kXidEvent,
          .data = xids[events->delivered++],
          .gpu_instance = nvml::kNoInstance};
  Read(events->gpu, "xid_instance", &out->gpu_instance);
  return nvml::kSuccess;
}

Result nvmlDeviceSetGpuLockedClocks(Node* gpu, unsigned low, unsigned high) {
  if (low != high) return nvml::kInvalidArgument;
  return Lock(gpu,
              low == 0xffffff01 ? gpu->Text("base_mhz") : std::to_string(low));
}
Result nvmlDeviceResetGpuLockedClocks(Node* gpu) { return Lock(gpu, ""); }

}  // extern "C"
