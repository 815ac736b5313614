#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "agent/devices/probe/driver.h"
#include "agent/devices/probe/nvml_session.h"
#include "agent/devices/protocol/system.h"
#include "common/base/status.h"

namespace samerig::devices {
namespace {

wire::Gpu Card(const std::string& id, unsigned index) {
  wire::Gpu gpu;
  gpu.mutable_device()->set_id(id);
  gpu.set_card(id);
  gpu.set_index(index);
  return gpu;
}

class NvmlDriver : public Driver {
 public:
  NvmlDriver(Path root, std::string library)
      : root_(std::move(root)), nvml_(std::move(library)) {}

  absl::StatusOr<std::vector<wire::Gpu>> List() override {
    std::vector<wire::Gpu> cards;
    unsigned count = 0;
    absl::Status problem = nvml_.Start();
    if (problem.ok()) {
      problem = nvml_.Check("counting GPUs",
                            nvml_.Call("nvmlDeviceGetCount_v2", &count));
    }
    unsigned usable = 0;
    for (unsigned index = 0; index < count; ++index) {
      nvml::Device device = nullptr;
      const nvml::Result result =
          nvml_.Call("nvmlDeviceGetHandleByIndex_v2", index, &device);
      // Slurm or a container reserves this GPU for someone else.
      if (result == nvml::kNoPermission || result == nvml::kBlockedBySystem) {
        continue;
      }
      problem.Update(nvml_.Check("opening the GPU", result));
      if (result == nvml::kSuccess) {
        const std::string uuid = nvml_.Text("nvmlDeviceGetUUID", device);
        if (uuid.empty()) {
          problem.Update(absl::UnavailableError("NVML cannot read its UUID"));
        } else {
          NameGpu("nvidia", nvml_.Text("nvmlDeviceGetName", device), "", 0,
                  cards.emplace_back(Card(uuid, usable)));
        }
      }
      ++usable;
    }
    if (!problem.ok()) AddBrokenCards(problem, cards);
    if (cards.empty()) RETURN_IF_ERROR(problem);
    return cards;
  }

  absl::StatusOr<std::vector<wire::Gpu>> Inspect(
      const std::string& card) override {
    RETURN_IF_ERROR(nvml_.Start());
    ASSIGN_OR_RETURN(const NvmlHandle handle, nvml_.Find(card));
    wire::Gpu gpu = Card(card, 0);
    RETURN_IF_ERROR(Name(handle.card, gpu));
    Locate(handle.card, gpu);
    ExamineSettings(handle.card, gpu);
    unsigned mig = 0;
    unsigned pending = 0;
    nvml_.Call("nvmlDeviceGetMigMode", handle.card, &mig, &pending);
    if (mig != 0) return Instances(handle.card, gpu);
    return std::vector{gpu};
  }

  wire::Reading Read(const std::string& id, bool with_processes) override {
    const absl::StatusOr<NvmlHandle> handle = Handle(id);
    if (handle.ok()) return nvml_.Read(*handle, with_processes);
    wire::Reading reading;
    reading.set_failure(std::string(handle.status().message()));
    return reading;
  }

  absl::Status Set(const std::string& id, const std::string& value) override {
    ASSIGN_OR_RETURN(const NvmlHandle gpu, Handle(id));
    if (value.empty()) {
      return nvml_.Check(
          "unlocking the clock",
          nvml_.Call("nvmlDeviceResetGpuLockedClocks", gpu.card));
    }
    return nvml_.Check("locking the clock",
                       nvml_.Call("nvmlDeviceSetGpuLockedClocks", gpu.card,
                                  nvml::kTdpClock, nvml::kTdpClock));
  }

 private:
  // Handles are cached, since an old handle still gives the Xid of a GPU that
  // has fallen off the bus.
  absl::StatusOr<NvmlHandle> Handle(const std::string& id) {
    if (!handles_.contains(id)) {
      RETURN_IF_ERROR(nvml_.Start());
      ASSIGN_OR_RETURN(const NvmlHandle handle, nvml_.Find(id));
      handles_[id] = handle;
    }
    return handles_[id];
  }

  // Adds the cards that the kernel knows and NVML could not name.
  void AddBrokenCards(const absl::Status& why,
                      std::vector<wire::Gpu>& cards) const {
    unsigned index = 0;
    for (const Path& folder : Glob(root_, "proc/driver/nvidia/gpus/*")) {
      const std::string text = ReadText(folder / "information");
      const std::string address =
          absl::AsciiStrToLower(folder.filename().string());
      const std::string uuid = FieldOf(text, "GPU UUID");
      const bool has_uuid = !uuid.empty() && !absl::StrContains(uuid, '?');
      wire::Gpu gpu = Card(has_uuid ? uuid : address, index++);
      if (std::ranges::count(cards, gpu.card(), &wire::Gpu::card) > 0) continue;
      gpu.mutable_device()->set_pci_address(address);
      NameGpu("nvidia", FieldOf(text, "Model"), "", 0, gpu);
      gpu.mutable_reading()->set_failure(std::string(why.message()));
      cards.push_back(std::move(gpu));
    }
  }

  absl::Status Name(nvml::Device device, wire::Gpu& gpu) const {
    nvml::Memory memory = {};
    const nvml::Result result =
        nvml_.Call("nvmlDeviceGetMemoryInfo", device, &memory);
    // Cards that share the host's memory, or are split by MIG, report no size.
    if (result != nvml::kNotSupported && result != nvml::kNoPermission) {
      RETURN_IF_ERROR(nvml_.Check("reading the GPU's memory", result));
    }
    NameGpu("nvidia", nvml_.Text("nvmlDeviceGetName", device),
            nvml_.Text("nvmlSystemGetDriverVersion"), memory.total, gpu);
    SetLabel("gpu.adapters", "cuda", gpu);
    int major = 0;
    int minor = 0;
    if (nvml_.Call("nvmlDeviceGetCudaComputeCapability", device, &major,
                   &minor) == nvml::kSuccess) {
      SetLabel("gpu.compute_capability", absl::StrCat(major, ".", minor), gpu);
    }
    return absl::OkStatus();
  }

  void Locate(nvml::Device card, wire::Gpu& gpu) const {
    if (const auto pci =
            nvml_.Get<nvml::PciInfo>("nvmlDeviceGetPciInfo_v3", card)) {
      const std::string address =
          PciAddress(pci->domain, pci->bus, pci->device, 0);
      gpu.mutable_device()->set_pci_address(address);
      for (const Path& node : Glob(root_ / "sys/bus/pci/devices" / address,
                                   "drm/{card,renderD}*")) {
        gpu.add_nodes("dev/dri" / node.filename());
      }
    }
    if (const auto minor =
            nvml_.Get<unsigned>("nvmlDeviceGetMinorNumber", card)) {
      gpu.add_nodes(absl::StrCat("dev/nvidia", *minor));
    } else {
      // The card's own device file is one of these, so the job must get them
      // all.
      for (const Path& node : Glob(root_, "dev/nvidia[0-9]*")) {
        gpu.add_nodes("dev" / node.filename());
      }
    }
    for (const char* node : {"dev/nvidiactl", "dev/nvidia-uvm",
                             "dev/nvidia-uvm-tools", "dev/dxg"}) {
      gpu.add_nodes(node);
    }
  }

  void ExamineSettings(nvml::Device card, wire::Gpu& gpu) const {
    const std::string& id = gpu.card();
    const auto top = nvml_.Get<unsigned>("nvmlDeviceGetMaxClockInfo", card,
                                         nvml::kGraphicsClock);
    const auto limit =
        nvml_.Get<unsigned>("nvmlDeviceGetPowerManagementLimit", card);
    const auto usual_limit =
        nvml_.Get<unsigned>("nvmlDeviceGetPowerManagementDefaultLimit", card);
    gpu.set_clocks(absl::StrCat(
        top ? absl::StrCat("up to ", *top, " MHz") : "unknown",
        limit ? absl::StrCat(", power limit ", *limit / 1000, " W") : ""));
    if (top) {
      wire::Setting& setting = *gpu.add_settings();
      setting.set_backend(wire::BACKEND_NVML);
      setting.set_target(id);
      // Lock to the base clock, since a card under load may not hold a higher
      // one.
      setting.set_locked("base");
    }
    if (limit && usual_limit && *limit < *usual_limit) {
      *gpu.add_findings() = MakeFinding(
          absl::StrFormat("%s is limited to %d W of its usual %d W, so its "
                          "clock depends more on the load",
                          id, *limit / 1000, *usual_limit / 1000),
          absl::StrFormat("sudo nvidia-smi -i %s -pl %d", id,
                          *usual_limit / 1000));
    }
    if (nvml_.Get<int>("nvmlDeviceGetPersistenceMode", card) == 0) {
      *gpu.add_findings() = MakeFinding(
          absl::StrCat("persistence mode is off for ", id,
                       ", so a launch may pay for starting the driver"),
          absl::StrCat("sudo nvidia-smi -i ", id, " -pm 1"));
    }
  }

  // The two capability files that open an instance.
  void AddCapabilities(nvml::Device card, nvml::Device instance,
                       wire::Gpu& gpu) const {
    const auto number = [&](const char* symbol, nvml::Device device) {
      return nvml_.Get<unsigned>(symbol, device).value_or(0);
    };
    const Path gpu_instance =
        root_ /
        absl::StrFormat("proc/driver/nvidia/capabilities/gpu%d/mig/gi%d",
                        number("nvmlDeviceGetMinorNumber", card),
                        number("nvmlDeviceGetGpuInstanceId", instance));
    const Path compute_instance =
        gpu_instance /
        absl::StrCat("ci", number("nvmlDeviceGetComputeInstanceId", instance));
    for (const Path& folder : {gpu_instance, compute_instance}) {
      gpu.add_nodes("dev/nvidia-caps/nvidia-cap" +
                    FieldOf(ReadText(folder / "access"), "DeviceFileMinor"));
    }
  }

  absl::StatusOr<std::vector<wire::Gpu>> Instances(
      nvml::Device card, const wire::Gpu& whole) const {
    std::vector<wire::Gpu> instances;
    const unsigned slots =
        nvml_.Get<unsigned>("nvmlDeviceGetMaxMigDeviceCount", card).value_or(0);
    for (unsigned slot = 0; slot < slots; ++slot) {
      const auto instance = nvml_.Get<nvml::Device>(
          "nvmlDeviceGetMigDeviceHandleByIndex", card, slot);
      if (!instance) continue;
      wire::Gpu& gpu = instances.emplace_back(whole);
      gpu.mutable_device()->set_id(nvml_.Text("nvmlDeviceGetUUID", *instance));
      RETURN_IF_ERROR(Name(*instance, gpu));
      SetLabel("gpu.mig", "true", gpu);
      AddCapabilities(card, *instance, gpu);
      // The clock is the whole card's, and other instances may not be ours.
      gpu.clear_settings();
    }
    if (instances.empty()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "MIG is on and there is no instance; make one with `sudo nvidia-smi "
          "mig -cgi PROFILE -C`, or run `sudo nvidia-smi -i ",
          whole.card(), " -mig 0`"));
    }
    return instances;
  }

  const Path root_;
  NvmlSession nvml_;
  std::map<std::string, NvmlHandle> handles_;
};

}  // namespace

std::unique_ptr<Driver> MakeNvmlDriver(Path root, std::string library) {
  return std::make_unique<NvmlDriver>(std::move(root), std::move(library));
}

}  // namespace samerig::devices
