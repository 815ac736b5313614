#include "agent/devices/findings.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>

#include "agent/devices/host.h"
#include "agent/devices/prober.h"
#include "agent/devices/protocol/system.h"
#include "common/base/text.h"

namespace samerig::devices {
namespace {

// A kernel setting that is bad when its file holds `bad`.
struct Switch {
  const char* file;
  const char* bad;
  const char* good;
  const char* problem;
};
constexpr char kTurbo[] =
    "turbo is on, so the CPU's clock depends on its heat and on other cores";
constexpr Switch kSwitches[] = {
    {"sys/devices/system/cpu/intel_pstate/no_turbo", "0", "1", kTurbo},
    {"sys/devices/system/cpu/cpufreq/boost", "1", "0", kTurbo},
    {"sys/devices/system/cpu/smt/control", "on", "off",
     "SMT is on, so a thread's speed depends on what shares its core"},
    {"proc/sys/kernel/numa_balancing", "1", "0",
     "NUMA balancing is on, and moves a benchmark's pages while it runs"},
    {"proc/sys/kernel/randomize_va_space", "0", "2",
     "address randomisation is off, so one lucky or unlucky memory layout "
     "repeats in every launch and passes for a change"}};

bool OnBattery(const Path& root) {
  return std::ranges::any_of(
      Glob(root, "sys/class/power_supply/BAT*/status"),
      [](const Path& file) { return ReadText(file) == "Discharging"; });
}

std::string ResetCommand(const wire::Gpu& gpu) {
  constexpr uint32_t kRebootRecovery = 2;
  if (gpu.reading().recovery() == kRebootRecovery) return "sudo reboot";
  if (gpu.backend() == wire::BACKEND_NVML) {
    return absl::StrCat(
        "sudo nvidia-smi -i ", gpu.card(), " --gpu-reset",
        gpu.reading().has_recovery() ? "" : " && samerig resume MACHINE");
  }
  if (gpu.device().pci_address().empty()) return "sudo reboot";
  return absl::StrCat("echo 1 | sudo tee /sys/bus/pci/devices/",
                      gpu.device().pci_address(), "/reset");
}

// The kernel cuts a name after 15 characters.
bool IsMpsServer(const wire::Process& process) {
  return process.name() == "nvidia-cuda-mps";
}

// Whether the agent is blind to programs outside its pid namespace.
bool HidesOtherUsers(const Path& root, const wire::Gpu& gpu) {
  // The kernel's first namespace always has this number.
  const std::string pids = LinkName(root / "proc/self/ns/pid");
  if (pids.empty() || pids == "pid:[4026531836]") return false;
  // Older NVIDIA drivers list all processes, by their pids on the host.
  return gpu.backend() != wire::BACKEND_NVML ||
         NvidiaRelease(gpu.device().driver()) >= 535'113;
}

void ExamineGaps(const Path& root, const wire::Gpu& gpu,
                 std::vector<v1::Finding>& findings) {
  const std::string& id = gpu.device().id();
  const wire::Reading& reading = gpu.reading();
  if (HidesOtherUsers(root, gpu)) {
    findings.push_back(MakeFinding(
        "the agent has a pid namespace of its own, so a GPU that a program "
        "outside it uses looks free",
        "docker run --pid=host ...  # or hostPID: true in Kubernetes"));
  }
  if (!reading.listing_refusal().empty()) {
    findings.push_back(MakeFinding(
        absl::StrCat("other programs on ", id,
                     " go unseen: ", reading.listing_refusal()),
        "sudo samerig-agent ...  # or keep others off the machine"));
  }
  if (reading.hang_recorded()) {
    findings.push_back(MakeFinding(
        absl::StrCat("the kernel holds a report of a hang of ", id,
                     ", so later hangs go unseen"),
        "sudo samerig-agent ...  # as root it saves and clears each report"));
  }
}

void ExamineUse(const wire::Gpu& gpu, std::vector<v1::Finding>& findings) {
  const v1::Device& device = gpu.device();
  if (device.health() == v1::Device::HEALTH_QUARANTINED) {
    findings.push_back(MakeFinding(
        absl::StrCat(device.id(), " is quarantined: ", device.reason()),
        ResetCommand(gpu)));
    return;
  }
  std::vector<int> pids;
  bool desktop = false;
  for (const wire::Process& process : gpu.reading().processes()) {
    desktop |= process.desktop();
    if (!process.desktop() && !process.name().empty()) {
      pids.push_back(process.pid());
    }
  }
  if (std::ranges::any_of(gpu.reading().processes(), IsMpsServer)) {
    findings.push_back(MakeFinding(
        absl::StrCat(device.id(), " takes no work: ", device.reason(),
                     ", which holds it even with no client"),
        "echo quit | sudo nvidia-cuda-mps-control"));
  } else if (device.health() == v1::Device::HEALTH_BUSY) {
    findings.push_back(MakeFinding(
        absl::StrCat(device.id(), " takes no work: ", device.reason()),
        pids.empty() ? "sudo fuser -v /dev/nvidia* /dev/dri/*  # on the host"
                     : absl::StrCat("sudo kill ", absl::StrJoin(pids, " "),
                                    "  # once its owner agrees")));
  }
  if (desktop) {
    findings.push_back(MakeFinding(
        absl::StrCat("a desktop draws on ", device.id(), " during jobs"),
        "sudo systemctl isolate multi-user.target"));
  }
}

}  // namespace

std::string DescribeProcess(const wire::Process& process) {
  if (IsMpsServer(process)) {
    return absl::StrFormat("an MPS server (pid %d)", process.pid());
  }
  return absl::StrFormat(
      "%s (pid %d)",
      process.name().empty() ? "an unknown process" : process.name(),
      process.pid());
}

std::vector<v1::Finding> ExamineHost(const Options& options,
                                     const CorePlan& cores) {
  const Path& root = options.root;
  std::vector<v1::Finding> findings;
  const std::string governors = Governors(root, cores.Cpus());
  if (!options.lock_clocks && !governors.empty() &&
      governors != "performance") {
    findings.push_back(
        MakeFinding(absl::StrCat("the CPU governor is ", governors,
                                 ", so the clock follows the load"),
                    "echo performance | sudo tee "
                    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"));
  }
  for (const Switch& setting : kSwitches) {
    if (ReadText(root / setting.file) != setting.bad) continue;
    findings.push_back(MakeFinding(
        setting.problem,
        absl::StrCat("echo ", setting.good, " | sudo tee /", setting.file)));
  }
  // Debian's and Ubuntu's kernels have levels above the usual highest.
  if (ReadNumber(root / "proc/sys/kernel/perf_event_paranoid") > 2) {
    findings.push_back(MakeFinding(
        "only root may use perf events, so jobs cannot count instructions, as "
        "\"CPU count\" benchmarks do",
        "sudo sysctl kernel.perf_event_paranoid=2"));
  }
  // The file's first line is a heading, so a second line means that swap is on.
  if (absl::StrContains(ReadText(root / "proc/swaps"), '\n')) {
    findings.push_back(
        MakeFinding("swap is on, so a benchmark may wait for its own pages",
                    "sudo swapoff -a"));
  }
  if (OnBattery(root)) {
    findings.push_back(
        MakeFinding("the machine runs on its battery, which limits clocks",
                    "# plug in the power supply"));
  }
  return findings;
}

std::vector<v1::Finding> ExamineGpus(const Options& options,
                                     const CorePlan& cores,
                                     std::span<const wire::Gpu> gpus) {
  std::vector<v1::Finding> findings;
  bool lockable = false;
  bool nvidia = false;
  for (const wire::Gpu& gpu : gpus) {
    ExamineUse(gpu, findings);
    ExamineGaps(options.root, gpu, findings);
    findings.insert(findings.end(), gpu.findings().begin(),
                    gpu.findings().end());
    lockable |= !gpu.settings().empty();
    nvidia |= gpu.backend() == wire::BACKEND_NVML;
  }
  if (lockable && !options.lock_clocks) {
    findings.push_back(
        MakeFinding("GPU clocks are not locked, so they follow heat and load",
                    "sudo samerig-agent --lock-clocks ..."));
  }
  if (nvidia && Exists(options.root / "dev/nvidiactl") &&
      !Exists(options.root / "dev/nvidia-uvm")) {
    findings.push_back(MakeFinding(
        "/dev/nvidia-uvm is missing, and an isolated job cannot make it",
        "sudo nvidia-modprobe -u -c=0"));
  }
  if (options.job_per_gpu && gpus.size() > cores.job_core_count()) {
    findings.push_back(MakeFinding(
        absl::StrFormat("jobs on %d GPUs share %s, and slow each other",
                        gpus.size(), Count(cores.job_core_count(), "core")),
        "samerig-agent ...  # without --job-per-gpu"));
  }
  return findings;
}

v1::Finding BackendFailed(wire::Backend backend, const absl::Status& why) {
  const char* remedy =
      "clinfo -l  # then mend or remove the driver it stops at";
  if (backend == wire::BACKEND_NVML) {
    remedy = "nvidia-smi  # if it fails too, reinstall the driver and reboot";
  } else if (backend == wire::BACKEND_LEVEL_ZERO) {
    remedy =
        "sudo apt install libze1 libze-intel-gpu1 && "
        "sudo usermod -aG render \"$USER\"";
  }
  return MakeFinding(absl::StrCat("GPUs cannot be found through ",
                                  BackendName(backend), ": ", why.message()),
                     remedy);
}

}  // namespace samerig::devices
