#include "agent/devices/probe/nvml_session.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "agent/devices/protocol/system.h"
#include "common/base/status.h"

namespace samerig::devices {
namespace {

const char* NameRecovery(uint32_t action) {
  constexpr const char* kActions[] = {"nothing",
                                      "a reset",
                                      "a reboot",
                                      "its peer-to-peer traffic drained",
                                      "to be drained and reset",
                                      "its IMEX domain recovered"};
  return action < std::size(kActions) ? kActions[action] : "to be recovered";
}

}  // namespace

absl::Status NvmlSession::Start() {
  if (started_) return absl::OkStatus();
  RETURN_IF_ERROR(library_.Load());
  RETURN_IF_ERROR(Check("nvmlInit", Call("nvmlInit_v2")));
  started_ = true;
  release_ = NvidiaRelease(Text("nvmlSystemGetDriverVersion"));
  return absl::OkStatus();
}

absl::Status NvmlSession::Check(const char* what, nvml::Result result) const {
  if (result == nvml::kSuccess) return absl::OkStatus();
  const char* unknown = "error";
  return absl::UnavailableError(
      absl::StrFormat("%s failed: %s (NVML error %d)", what,
                      library_.Call<const char*(nvml::Result)>(
                          "nvmlErrorString", unknown, result),
                      result));
}

absl::StatusOr<NvmlHandle> NvmlSession::Find(const std::string& uuid) const {
  NvmlHandle gpu;
  RETURN_IF_ERROR(Check("finding the GPU", Call("nvmlDeviceGetHandleByUUID",
                                                uuid.c_str(), &gpu.self)));
  gpu.card = gpu.self;
  if (absl::StartsWith(uuid, "MIG-")) {
    RETURN_IF_ERROR(Check("finding the instance's card",
                          Call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle",
                               gpu.self, &gpu.card)));
    Call("nvmlDeviceGetGpuInstanceId", gpu.self, &gpu.gpu_instance);
  }
  return gpu;
}

wire::Reading NvmlSession::Read(const NvmlHandle& gpu, bool with_processes) {
  wire::Reading reading;
  ReadEvents(gpu, reading);
  ReadSensors(gpu.card, reading);
  ReadThrottling(gpu.card, reading);
  if (with_processes) {
    ReadProcesses(gpu, reading);
    ReadRecovery(gpu.card, reading);
  }
  return reading;
}

void NvmlSession::ReadSensors(nvml::Device card, wire::Reading& reading) const {
  unsigned mhz = 0;
  const nvml::Result result =
      Call("nvmlDeviceGetClockInfo", card, nvml::kGraphicsClock, &mhz);
  if (result == nvml::kSuccess) reading.set_clock_mhz(mhz);
  if (result == nvml::kGpuLost || result == nvml::kResetRequired ||
      result == nvml::kUnknown) {
    reading.set_failure(
        std::string(Check("reading the clock", result).message()));
  }
  if (const auto heat =
          Get<nvml::Temperature>("nvmlDeviceGetTemperatureV", card)) {
    reading.set_temperature_celsius(heat->celsius);
  } else if (const auto celsius = Get<unsigned>("nvmlDeviceGetTemperature",
                                                card, nvml::kDieSensor)) {
    reading.set_temperature_celsius(*celsius);
  }
  if (const auto milliwatts = Get<unsigned>("nvmlDeviceGetPowerUsage", card)) {
    reading.set_power_watts(*milliwatts / 1e3);
  }
  if (const auto millijoules =
          Get<uint64_t>("nvmlDeviceGetTotalEnergyConsumption", card)) {
    reading.set_energy_joules(*millijoules / 1e3);
  }
}

void NvmlSession::ReadThrottling(nvml::Device card,
                                 wire::Reading& reading) const {
  uint64_t mask = 0;
  if (Call("nvmlDeviceGetCurrentClocksEventReasons", card, &mask) !=
      nvml::kSuccess) {
    Call("nvmlDeviceGetCurrentClocksThrottleReasons", card, &mask);
  }
  if ((mask & nvml::kIdleReason) != 0 && reading.has_clock_mhz()) {
    reading.set_idle_clock_mhz(reading.clock_mhz());
    reading.clear_clock_mhz();
  }
  for (const nvml::Reason& reason : nvml::kReasons) {
    if ((mask & reason.bit) != 0) reading.add_throttle_reasons(reason.name);
    // The mask is a snapshot, and the counters miss nothing in between.
    if (const auto ns = Field(card, nvml::FieldIn(release_, reason.field))) {
      (*reading.mutable_throttled_ns())[reason.name] = *ns;
    }
  }
}

std::optional<uint64_t> NvmlSession::Field(nvml::Device card,
                                           unsigned field) const {
  nvml::FieldValue answer = {.field = field};
  if (field == 0 ||
      Call("nvmlDeviceGetFieldValues", card, 1, &answer) != nvml::kSuccess ||
      answer.result != nvml::kSuccess) {
    return std::nullopt;
  }
  return answer.value;
}

void NvmlSession::ReadRecovery(nvml::Device card,
                               wire::Reading& reading) const {
  if (release_ < nvml::kFirstReleaseWithRecovery) return;
  const std::optional<uint64_t> action = Field(card, nvml::kRecoveryField);
  if (!action) return;
  // NVML fills only the low 32 bits of this field.
  reading.set_recovery(static_cast<uint32_t>(*action));
  if (reading.recovery() == 0) return;
  reading.set_failure(absl::StrCat("the driver says that it needs ",
                                   NameRecovery(reading.recovery())));
}

nvml::Result NvmlSession::ListPids(const std::string& list, nvml::Device gpu,
                                   std::vector<pid_t>& pids) const {
  nvml::Result result = nvml::kFunctionNotFound;
  for (int version = 3; version >= 2 && result == nvml::kFunctionNotFound;
       --version) {
    const std::string symbol = absl::StrCat(list, "_v", version);
    const size_t words = nvml::ProcessWords(version, release_);
    std::vector<uint32_t> entries;
    unsigned count = 0;
    result = nvml::kInsufficientSize;
    for (int tries = 0; tries < 3 && result == nvml::kInsufficientSize;
         ++tries) {
      count = 2 * count + 16;  // The list can grow between calls.
      entries.resize(count * words);
      result = Call(symbol.c_str(), gpu, &count, entries.data());
    }
    for (size_t i = 0; result == nvml::kSuccess && i < count; ++i) {
      pids.push_back(entries.at(i * words));
    }
  }
  return result;
}

void NvmlSession::ReadProcesses(const NvmlHandle& gpu,
                                wire::Reading& reading) const {
  const bool display =
      Get<int>("nvmlDeviceGetDisplayActive", gpu.card).value_or(0) != 0;
  for (const std::string kind : {"Compute", "MPSCompute", "Graphics"}) {
    std::vector<pid_t> pids;
    const nvml::Result result =
        ListPids("nvmlDeviceGet" + kind + "RunningProcesses", gpu.self, pids);
    for (const pid_t pid : pids) {
      AddProcess(pid, kind == "Graphics", display, reading);
    }
    if (result == nvml::kSuccess) continue;
    const std::string why(Check("listing processes", result).message());
    if (result != nvml::kNotSupported && result != nvml::kNoPermission &&
        result != nvml::kFunctionNotFound && result != nvml::kInvalidArgument) {
      reading.set_listing_failure(why);
    } else if (kind == "Compute") {
      // Only a refusal to list compute processes matters. Many GPUs cannot have
      // the other kinds, and say so with these same errors.
      reading.set_listing_refusal(why);
    }
  }
}

void NvmlSession::ReadEvents(const NvmlHandle& gpu, wire::Reading& reading) {
  const auto [entry, is_new] = events_.try_emplace(gpu.self, nullptr);
  nvml::EventSet& set = entry->second;
  if (is_new && Call("nvmlEventSetCreate", &set) == nvml::kSuccess) {
    const uint64_t types =
        Get<uint64_t>("nvmlDeviceGetSupportedEventTypes", gpu.card)
            .value_or(0) &
        (nvml::kXidEvent | nvml::kDoubleBitEccEvent);
    Call("nvmlDeviceRegisterEvents", gpu.card, types, set);
  }
  constexpr uint32_t kDoubleBitEccXid = 48;
  constexpr int kMostEvents = 64;
  nvml::Event event = {};
  for (int count = 0;
       set != nullptr && count < kMostEvents &&
       Call("nvmlEventSetWait_v2", set, &event, 0U) == nvml::kSuccess;
       ++count) {
    const bool of_sibling = gpu.gpu_instance != nvml::kNoInstance &&
                            event.gpu_instance != nvml::kNoInstance &&
                            event.gpu_instance != gpu.gpu_instance;
    if (of_sibling) continue;
    reading.add_xid_errors(event.type == nvml::kXidEvent ? event.data
                                                         : kDoubleBitEccXid);
  }
}

}  // namespace samerig::devices
