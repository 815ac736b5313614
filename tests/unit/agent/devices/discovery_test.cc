#include <absl/strings/str_cat.h>

#include <thread>

#include "agent/devices/protocol/system.h"
#include "tests/unit/agent/devices/machine_rig.h"

namespace samerig::devices {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using DiscoveryTest = MachineRig;

TEST(ThisMachineTest, HasACpuDeviceThatTakesAJob) {
  ASSERT_OK_AND_ASSIGN(const auto machine, Machine::Open({}));
  const v1::MachineInfo info = machine->Describe();
  ASSERT_EQ(info.devices(0).id(), "cpu");
  EXPECT_EQ(info.devices(0).model(), info.labels().at("cpu.model"));
  EXPECT_FALSE(info.host_id().empty());
  ASSERT_OK_AND_ASSIGN(const auto lease, machine->Acquire({"cpu"}));
  EXPECT_THAT(lease->placement().cpus,
              testing::IsSubsetOf(CurrentGrant().cpus));
  EXPECT_FALSE(lease->placement().numa_nodes.empty());
  EXPECT_EQ(lease->fingerprint().cores(), FormatList(lease->placement().cpus));
}

TEST_F(DiscoveryTest, NoDriverIsAskedWhereTheKernelShowsNoGpu) {
  for (const char* vendor : {"nvidia", "intel", "opencl"}) {
    Put(Path(vendor) / "crash", "");
  }
  Start();
  machine_->AfterJob({"cpu"});
  EXPECT_THAT(GpuIds(), IsEmpty());
  EXPECT_EQ(Findings(), "");
}

TEST_F(DiscoveryTest, OneMachineHoldsEveryVendor) {
  AddNvidia(0, "a", "0000:3b:00.0", 0);
  AddIntel(0, "0000:29:00.0", "xe");
  Put("intel/0", {{"tiles", "2"}, {"memory_mib", "131072"}});
  AddIntel(1, "0000:00:02.0", "i915");
  Put("intel/1/integrated", "");
  AddDrmCard(2, "0000:c1:00.0", "amdgpu");
  Put("opencl/0", {{"vendor", "0x10DE"}, {"pci", "0000:3b:00.0"}});
  Put("opencl/1", {{"vendor", "0x8086"}, {"pci", "0000:29:00.0"}});
  Put("opencl/2", {{"vendor", "0x1002"},
                   {"pci", "0000:c1:00.0"},
                   {"name", "gfx90a"},
                   {"driver", "3614.0"},
                   {"memory_mib", "65520"}});
  Start();
  EXPECT_EQ(GpuIds().size(), 4U);
  const struct {
    const char* id;
    const char* label;
    const char* want;
  } cases[] = {
      {"GPU-a", "gpu.vendor", "nvidia"},
      {"GPU-a", "gpu.model", "Tesla T4"},
      {"GPU-a", "gpu.memory", "15GiB"},
      {"GPU-a", "gpu.driver", "580.95.05"},
      {"GPU-a", "gpu.compute_capability", "7.5"},
      {"GPU-a", "gpu.adapters", "cuda,opencl"},
      {"0000:29:00.0", "gpu.vendor", "intel"},
      {"0000:29:00.0", "gpu.driver", "1.3.31494"},
      {"0000:29:00.0", "gpu.kernel_driver", "xe"},
      {"0000:29:00.0", "gpu.tiles", "2"},
      {"0000:29:00.0", "gpu.memory", "128GiB"},
      {"0000:29:00.0", "gpu.integrated", ""},
      {"0000:29:00.0", "gpu.adapters", "level_zero,level_zero_v2,opencl"},
      {"0000:00:02.0", "gpu.integrated", "true"},
      {"0000:00:02.0", "gpu.adapters", "level_zero,level_zero_v2"},
      {"0000:c1:00.0", "gpu.vendor", "amd"},
      {"0000:c1:00.0", "gpu.memory", "64GiB"},
      {"0000:c1:00.0", "gpu.adapters", "opencl"}};
  for (const auto& [id, label, want] : cases) {
    EXPECT_EQ(LabelOf(Device(id), label), want) << id << " " << label;
    EXPECT_EQ(Device(id).reason(), "") << id;
  }
}

TEST_F(DiscoveryTest, ARebootThatReordersAndJittersChangesNothing) {
  AddNvidia(0, "a", "0000:3b:00.0", 0);
  AddNvidia(1, "b", "0000:af:00.0", 1);
  SetEnv("HWLOC_SYNTHETIC", "numa:1(memory=68719476736) core:4 pu:1");
  Start();
  const std::string before = machine_->Describe().DebugString();
  AddNvidia(0, "b", "0000:af:00.0", 0);
  AddNvidia(1, "a", "0000:3b:00.0", 1);
  Put("nvidia/0", {{"memory_mib", "15358"}, {"mhz", "1215"}});
  SetEnv("HWLOC_SYNTHETIC", "numa:1(memory=68719464448) core:4 pu:1");
  Put("proc/sys/kernel/random/boot_id", "another");
  Start();
  EXPECT_EQ(machine_->Describe().DebugString(), before);
}

TEST_F(DiscoveryTest, OfThreeGpusOnlyTheSoundAndFreeOneTakesWork) {
  const Bystander foreign;
  AddNvidia(0, "sick", "0000:01:00.0", 0);
  AddNvidia(1, "held", "0000:02:00.0", 1);
  AddNvidia(2, "free", "0000:03:00.0", 2);
  Put("nvidia/0/error", "15");
  Put("nvidia/1/compute_pids", foreign.pid());
  Start();
  EXPECT_EQ(Device("GPU-sick").health(), v1::Device::HEALTH_QUARANTINED);
  EXPECT_EQ(Device("GPU-held").health(), v1::Device::HEALTH_BUSY);
  EXPECT_THAT(machine_->Acquire({"GPU-sick"}), FailsWith("GPU is lost"));
  EXPECT_THAT(machine_->Acquire({"GPU-free", "GPU-held"}),
              FailsWith("in use by sleep (pid " + foreign.pid()));
  EXPECT_THAT(machine_->Acquire({"GPU-none"}), FailsWith("no device"));
  const auto lease = Acquire({"GPU-free"});
  EXPECT_THAT(machine_->Acquire({"GPU-free"}), FailsWith("another job"));
  EXPECT_THAT(Findings(), HasSubstr("sudo kill " + foreign.pid()));
  EXPECT_TRUE(foreign.Alive());
}

TEST_F(DiscoveryTest, AProcessThatArrivedSinceTheLastRefreshStopsTheLease) {
  const Bystander foreign;
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Start();
  const absl::Duration idle = machine_->RefreshInterval();
  std::string many;
  for (int i = 0; i < 40; ++i) many += foreign.pid() + " ";
  Put("nvidia/0/compute_pids", many);
  EXPECT_THAT(machine_->Acquire({"GPU-a"}), FailsWith("in use by"));
  EXPECT_LT(machine_->RefreshInterval(), idle);
  Remove("nvidia/0/compute_pids");
  machine_->Refresh();
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_UNSPECIFIED);
}

TEST_F(DiscoveryTest, ADesktopIsAFindingAndOtherGraphicsWorkIsUse) {
  const Bystander drawer;
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Put("nvidia/0/graphics_pids", drawer.pid());
  Start();
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_BUSY);
  Put("nvidia/0/display", "1");
  machine_->Refresh();
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_UNSPECIFIED);
  EXPECT_THAT(Findings(), HasSubstr("a desktop draws on GPU-a"));
  Put("nvidia/0/compute_pids", drawer.pid());
  machine_->Refresh();
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_BUSY);
}

TEST_F(DiscoveryTest, AHungProbeQuarantinesItsGpuAloneUntilItPasses) {
  options_.probe_deadline = absl::Seconds(3);
  AddNvidia(0, "a", "0000:01:00.0", 0);
  AddNvidia(1, "b", "0000:02:00.0", 1);
  Start();
  Put("nvidia/0/hang", "");
  std::thread probe([&] { machine_->AfterJob({"GPU-a"}); });
  EXPECT_OK(machine_->Acquire({"GPU-b"}));
  probe.join();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("NVML gave no answer"));
  machine_->Refresh();
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_QUARANTINED);
  EXPECT_EQ(Device("GPU-b").reason(), "");
  Remove("nvidia/0/hang");
  machine_->Refresh();
  EXPECT_EQ(Device("GPU-a").reason(), "");
}

TEST_F(DiscoveryTest, ACrashingDriverSparesTheOtherVendor) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  AddIntel(0, "0000:29:00.0", "xe");
  Start();
  Put("nvidia/crash", "");
  machine_->Refresh();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("the NVML probe crashed"));
  EXPECT_EQ(Device("0000:29:00.0").reason(), "");
}

TEST_F(DiscoveryTest, ResumeLiftsAQuarantineAndForgetsARemovedCard) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  AddNvidia(1, "b", "0000:02:00.0", 1);
  Start();
  Remove("nvidia/1");
  machine_->Refresh();
  EXPECT_THAT(Device("GPU-b").reason(), HasSubstr("no longer lists it"));
  Put("nvidia/0/error", "16");
  machine_->AfterJob({"GPU-a"});
  machine_->Resume();
  EXPECT_THAT(GpuIds(), ElementsAre("GPU-a"));
  EXPECT_EQ(Device("GPU-a").reason(), "");
  machine_->Refresh();
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_QUARANTINED);
}

TEST_F(DiscoveryTest, WithoutNvmlTheKernelsCardsAreShownAsSick) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  options_.nvml_library = "libabsent.so.1";
  Start();
  EXPECT_EQ(Device("GPU-a").model(), "Tesla T4");
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("libabsent.so.1"));
}

TEST_F(DiscoveryTest, ACardThatWeMayNotOpenIsSomeoneElses) {
  AddNvidia(0, "theirs", "0000:01:00.0", 0);
  AddNvidia(1, "ours", "0000:02:00.0", 1);
  Put("nvidia/0/error", "4");
  options_.grant.nvidia = {"0"};
  Start();
  EXPECT_THAT(GpuIds(), ElementsAre("GPU-ours"));
}

TEST_F(DiscoveryTest, IntelCardsThatAreLostOrUnlistedAreQuarantined) {
  AddIntel(0, "0000:29:00.0", "xe");
  Put("intel/0/error", "0x70000001");
  AddDrmCard(1, "0000:3a:00.0", "i915");
  Start();
  EXPECT_THAT(Device("0000:29:00.0").reason(), HasSubstr("device is lost"));
  EXPECT_THAT(Device("0000:3a:00.0").reason(), HasSubstr("does not list it"));
  EXPECT_THAT(Findings(), HasSubstr("/sys/bus/pci/devices/0000:29:00.0/reset"));
}

TEST_F(DiscoveryTest, AnIntelCardWithoutLevelZeroIsServedByOpenCl) {
  AddDrmCard(0, "0000:29:00.0", "i915");
  Put("intel/error", "0x78000001");
  Put("opencl/0",
      {{"vendor", "0x8086"}, {"pci", "0000:29:00.0"}, {"driver", "24.1"}});
  Start();
  EXPECT_EQ(LabelOf(Device("0000:29:00.0"), "gpu.adapters"), "opencl");
  EXPECT_THAT(Findings(), HasSubstr("cannot be found through Level Zero"));
}

TEST_F(DiscoveryTest, AnIntelCardWithoutAnAddressGoesByItsUuid) {
  AddIntel(0, "0000:29:00.0", "xe");
  Remove("intel/0/pci");
  Start();
  EXPECT_THAT(GpuIds(),
              ElementsAre("GPU-abababab-abab-abab-abab-abababababab"));
}

TEST_F(DiscoveryTest, MigInstancesAreDevicesThatComeAndGo) {
  AddNvidia(0, "a", "0000:01:00.0", 1);
  Put("nvidia/0/mig", "1");
  Start();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("there is no instance"));
  for (const int i : {0, 1}) {
    Put(absl::StrCat("nvidia/0/mig", i), {{"uuid", absl::StrCat("MIG-", i)},
                                          {"name", "A100 MIG 1g.10gb"},
                                          {"memory_mib", "9728"},
                                          {"gpu_instance", absl::StrCat(i)}});
    Put(absl::StrCat("proc/driver/nvidia/capabilities/gpu1/mig/gi", i),
        {{"access", absl::StrCat("DeviceFileMinor: ", i, "3")},
         {"ci0/access", absl::StrCat("DeviceFileMinor: ", i, "4")}});
  }
  Put("dev/nvidia-caps",
      {{"nvidia-cap03", ""}, {"nvidia-cap13", ""}, {"nvidia-cap14", ""}});
  machine_->Refresh();
  EXPECT_THAT(GpuIds(), ElementsAre("MIG-0", "MIG-1"));
  EXPECT_EQ(LabelOf(Device("MIG-1"), "gpu.memory"), "10GiB");
  {
    const auto lease = Acquire({"MIG-1"});
    EXPECT_EQ(lease->placement().env.at("CUDA_VISIBLE_DEVICES"), "MIG-1");
    EXPECT_EQ(Names(lease->placement().denied_nodes),
              "nvidia-caps/nvidia-cap03");
    const auto monitor = lease->Watch([](pid_t) { return false; });
    for (const bool ours : {false, true}) {
      monitor->BeginBlock();
      Put("nvidia/0/xid_instance", ours ? "1" : "0");
      Put("nvidia/0/xids", ours ? "94 94" : "94");
      EXPECT_EQ(monitor->EndBlock().fault.empty(), !ours);
    }
  }
  options_.grant.nvidia = {"MIG-0"};
  Start();
  EXPECT_THAT(GpuIds(), ElementsAre("MIG-0"));
}

TEST_F(DiscoveryTest, OnlyGrantedGpusAreOffered) {
  AddNvidia(0, "aa11", "0000:01:00.0", 0);
  AddNvidia(1, "bb22", "0000:02:00.0", 1);
  AddIntel(0, "0000:29:00.0", "xe");
  AddIntel(1, "0000:3a:00.0", "xe");
  const struct {
    Files env;
    std::vector<std::string> want;
  } cases[] = {
      {{{"SLURM_JOB_ID", "7"}}, {}},
      {{{"CUDA_VISIBLE_DEVICES", "1"}}, {"GPU-bb22"}},
      {{{"CUDA_VISIBLE_DEVICES", " GPU-AA, 1"}}, {"GPU-aa11", "GPU-bb22"}},
      {{{"CUDA_VISIBLE_DEVICES", ""}, {"ZE_AFFINITY_MASK", "1"}},
       {"0000:3a:00.0"}}};
  for (const auto& [env, want] : cases) {
    for (const auto& [name, value] : env) SetEnv(name, value);
    options_.grant = CurrentGrant();
    options_.grant.cpus = {};
    Start();
    EXPECT_EQ(GpuIds(), want) << env.begin()->second;
  }
}

TEST_F(DiscoveryTest, EachBadSettingIsAFindingWithItsCommand) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Put("nvidia/0/default_limit_mw", "70000");
  Start();
  const struct {
    const char* file;
    const char* bad;
    const char* good;
    const char* remedy;
  } cases[] = {
      {"sys/devices/system/cpu/cpu3/cpufreq/scaling_governor", "powersave\n",
       "performance\n", "echo performance | sudo tee"},
      {"sys/devices/system/cpu/intel_pstate/no_turbo", "0\n", "1\n",
       "echo 1 | sudo tee /sys/devices/system/cpu/intel_pstate/no_turbo"},
      {"sys/devices/system/cpu/smt/control", "on", "notsupported", "echo off"},
      {"proc/sys/kernel/perf_event_paranoid", "3", "2",
       "kernel.perf_event_paranoid=2"},
      {"proc/swaps", "Filename\n/swap file\n", "Filename\n", "swapoff"},
      {"sys/class/power_supply/BAT0/status", "Discharging", "Full", "plug in"},
      {"nvidia/0/persistence", "0", "1", "nvidia-smi -i GPU-a -pm 1"},
      {"nvidia/0/limit_mw", "60000", "70000", "nvidia-smi -i GPU-a -pl 70"}};
  for (const auto& [file, bad, good, remedy] : cases) {
    Put(file, bad);
    machine_->Refresh();
    EXPECT_THAT(Findings(), HasSubstr(remedy));
    Put(file, good);
    machine_->Refresh();
    EXPECT_THAT(Findings(), Not(HasSubstr(remedy)));
  }
}

}  // namespace
}  // namespace samerig::devices
