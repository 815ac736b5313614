#include "tests/unit/agent/devices/machine_rig.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <sys/wait.h>

#include <csignal>

#include "agent/devices/protocol/system.h"
#include "common/base/install.h"
#include "common/base/log.h"
#include "common/base/spawn.h"

namespace samerig::devices {

Bystander::Bystander(const std::string& name) {
  const TempFolder folder;
  const Path program = folder.path() / name;
  std::filesystem::create_symlink("/bin/sleep", program);
  pid_ = Spawn({.argv = {program, "600"}}).value();
}

Bystander::~Bystander() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Bystander::Alive() const { return !LivingProcessName(pid_).empty(); }

std::string SelectionOf(const Lease& lease, const Files& own) {
  const Placement& placement = lease.placement();
  Variables open = own;
  std::vector<std::string> words =
      AddDeviceEnv(placement.env, placement.flat, open);
  Variables granted = placement.env_if_denied;
  granted.insert(placement.env.begin(), placement.env.end());
  Variables barred = own;
  AddDeviceEnv(granted, placement.flat_if_denied, barred);
  words.insert(words.begin(), {open[kIntelHierarchy], open[kIntelSelector],
                               barred[kIntelSelector]});
  return absl::StrJoin(words, " ");
}

MachineRig::MachineRig() {
  ConfigureLog(LogLevel::kError, LogFormat::kText);
  const Path fakes = InstallPrefix() / "test";
  options_.root = root_.path();
  options_.state_folder = root_.path() / "state";
  options_.nvml_library = fakes / "libfake_nvml.so";
  options_.opencl_library = fakes / "libfake_opencl.so";
  options_.sample_interval = absl::Milliseconds(5);
  options_.grant = {};
  options_.library_folders = {};
  SetEnv("FAKE_GPUS", root_.path());
  SetEnv("ZE_ENABLE_ALT_DRIVERS", fakes / "libfake_level_zero.so");
  // CPUs 0-7 are on node 0 and 8-15 on node 1, two to a core.
  SetEnv("HWLOC_SYNTHETIC", "pack:2 numa:1 core:4 pu:2");
}

MachineRig::~MachineRig() {
  for (const std::string& name : variables_) unsetenv(name.c_str());
}

void MachineRig::SetEnv(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
  variables_.push_back(name);
}

// Writes through a rename, so that a probe never reads half of the file.
void MachineRig::Put(const Path& file, const std::string& text) const {
  std::filesystem::create_directories((root_.path() / file).parent_path());
  std::filesystem::rename(root_.Write("new", text), root_.path() / file);
}

void MachineRig::Put(const Path& folder, const Files& files) const {
  for (const auto& [name, text] : files) Put(folder / name, text);
}

std::string MachineRig::Get(const Path& file) const {
  return ReadText(root_.path() / file);
}

void MachineRig::Remove(const Path& path) const {
  ASSERT_OK(RemoveAll(root_.path() / path));
}

void MachineRig::AddNvidia(int index, const std::string& name,
                           const std::string& pci, int minor) const {
  Put("nvidia/driver", "580.95.05");
  Put(absl::StrCat("nvidia/", index), {{"uuid", "GPU-" + name},
                                       {"name", "Tesla T4"},
                                       {"pci", pci},
                                       {"minor", absl::StrCat(minor)},
                                       {"memory_mib", "15360"},
                                       {"sm", "75"},
                                       {"mhz", "1590"},
                                       {"max_mhz", "1590"},
                                       {"base_mhz", "585"}});
  Put("proc/driver/nvidia/gpus/" + pci + "/information",
      "Model: \t\t Tesla T4\nIRQ: \t 33\nGPU UUID: \t GPU-" + name + "\n");
  Put("dev", {{absl::StrCat("nvidia", minor), ""},
              {"nvidiactl", ""},
              {"nvidia-uvm", ""}});
}

void MachineRig::AddDrmCard(int number, const std::string& pci,
                            const std::string& driver) const {
  const Path device = root_.path() / "sys/bus/pci/devices" / pci;
  const std::string card = absl::StrCat("card", number);
  for (const std::string& node :
       {card, absl::StrCat("renderD", 128 + number)}) {
    std::filesystem::create_directories(device / "drm" / node);
    Put("dev/dri/" + node, "");
  }
  Put(device / "device", "0x56a0");
  std::filesystem::create_symlink("../../drivers/" + driver, device / "driver");
  const Path folder = root_.path() / "sys/class/drm" / card;
  std::filesystem::create_directories(folder);
  std::filesystem::create_symlink(device, folder / "device");
}

void MachineRig::AddIntel(int number, const std::string& pci,
                          const std::string& driver) const {
  AddDrmCard(number, pci, driver);
  Put("intel/driver", "0x01037B06");
  Put(absl::StrCat("intel/", number), {{"name", "Intel(R) Arc(TM) A770"},
                                       {"pci", pci},
                                       {"memory_mib", "16288"}});
}

void MachineRig::AddClient(const Bystander& process, const std::string& node,
                           const std::string& fdinfo) const {
  const Path folder = root_.path() / "proc" / process.pid();
  Put(folder / "fdinfo/5", fdinfo);
  if (std::filesystem::create_directory(folder / "fd")) {
    std::filesystem::create_symlink("/dev/dri/" + node, folder / "fd/5");
  }
}

void MachineRig::Start() {
  machine_.reset();
  absl::StatusOr<std::unique_ptr<Machine>> machine = Machine::Open(options_);
  EXPECT_OK(machine);
  SAMERIG_CHECK(machine.ok());
  machine_ = *std::move(machine);
  machine_->Refresh();
}

v1::Device MachineRig::Device(const std::string& id) const {
  const v1::MachineInfo info = machine_->Describe();
  for (const v1::Device& device : info.devices()) {
    if (device.id() == id) return device;
  }
  ADD_FAILURE() << "no " << id << " in " << info.DebugString();
  return {};
}

std::vector<std::string> MachineRig::GpuIds() const {
  std::vector<std::string> ids;
  const v1::MachineInfo info = machine_->Describe();
  for (const v1::Device& device : info.devices()) ids.push_back(device.id());
  std::erase(ids, "cpu");
  return ids;
}

std::string MachineRig::Findings() const {
  std::string text;
  const v1::MachineInfo info = machine_->Describe();
  for (const v1::Finding& finding : info.findings()) {
    absl::StrAppend(&text, finding.problem(), " => ", finding.remedy(), "\n");
  }
  return text;
}

std::unique_ptr<Lease> MachineRig::Acquire(
    const std::vector<std::string>& ids) const {
  absl::StatusOr<std::unique_ptr<Lease>> lease = machine_->Acquire(ids);
  EXPECT_OK(lease);
  SAMERIG_CHECK(lease.ok());
  return *std::move(lease);
}

std::string MachineRig::Names(const std::vector<Path>& nodes) const {
  return absl::StrJoin(nodes, " ", [&](std::string* out, const Path& node) {
    *out += node.lexically_relative(root_.path() / "dev");
  });
}

}  // namespace samerig::devices
