#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <random>
#include <set>

#include "agent/devices/cores.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "tests/unit/agent/devices/machine_rig.h"

namespace samerig::devices {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PlacementTest : public MachineRig {
 protected:
  void Replay(const std::string& variable, const Path& recording) {
    unsetenv("HWLOC_SYNTHETIC");
    SetEnv(variable, recording);
  }
  // "job's CPUs | its nodes | agent's CPUs".
  std::string Cores(const std::vector<std::string>& ids) const {
    const Placement placement = Acquire(ids)->placement();
    return absl::StrCat(FormatList(placement.cpus), " | ",
                        FormatList(placement.numa_nodes), " | ",
                        FormatList(placement.agent_cpus));
  }
};

TEST(ListTest, ReadsWhatItWrites) {
  const std::vector<int> numbers = {0, 1, 2, 3, 8, 10, 11};
  EXPECT_EQ(FormatList(numbers), "0-3,8,10-11");
  EXPECT_EQ(ParseList("0-3,8,10-11"), numbers);
  EXPECT_TRUE(ParseList("").empty());
}

TEST_F(PlacementTest, TheAgentKeepsAWholeCoreWhereThereAreEnough) {
  Start();
  EXPECT_EQ(Cores({"cpu"}), "2-15 | 0-1 | 0-1");
  options_.grant.cpus = {8, 9, 10, 12};
  Start();
  EXPECT_EQ(Cores({"cpu"}), "8-10,12 | 1 | 8-10,12");
  options_.grant.cpus = {99};
  EXPECT_THAT(Machine::Open(options_), FailsWith("none of the agent's CPUs"));
}

TEST_F(PlacementTest, AJobGetsTheCoresThatItAsksFor) {
  Start();
  const auto cpus = [&](uint32_t cores) {
    return FormatList(
        machine_->Acquire({"cpu"}, cores).value()->placement().cpus);
  };
  EXPECT_EQ(cpus(1), "14");
  EXPECT_EQ(cpus(3), "10,12,14");
  EXPECT_EQ(cpus(8), "0,2,4,6,8,10,12,14");
  EXPECT_THAT(machine_->Acquire({"cpu"}, 9), FailsWith("the job only 8;"));
}

TEST_F(PlacementTest, CoresAreOfTheFastestKindThatHasEnough) {
  std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" cpuset="0x1f" complete_cpuset="0x1f" nodeset="0x1" complete_nodeset="0x1">
<object type="NUMANode" os_index="0" cpuset="0x1f" complete_cpuset="0x1f" nodeset="0x1" complete_nodeset="0x1"/>
)";
  for (int cpu = 0; cpu < 5; ++cpu) {
    absl::StrAppendFormat(
        &xml,
        R"(<object type="PU" os_index="%1$d" cpuset="0x%2$x" )"
        R"(complete_cpuset="0x%2$x" nodeset="0x1" complete_nodeset="0x1"/>)",
        cpu, 1 << cpu);
  }
  Replay("HWLOC_XMLFILE", root_.Write("hybrid.xml", xml + R"(</object>
<cpukind cpuset="0x06" forced_efficiency="1"/>
<cpukind cpuset="0x19" forced_efficiency="0"/>
</topology>)"));
  Start();
  for (const auto& [cores, want] :
       {std::pair{1, "2"}, {2, "1-2"}, {3, "0,3-4"}}) {
    const auto lease = machine_->Acquire({"cpu"}, cores);
    EXPECT_EQ(FormatList(lease.value()->placement().cpus), want);
  }
  EXPECT_THAT(machine_->Acquire({"cpu"}, 4), FailsWith("only 3 of one kind"));
  EXPECT_EQ(Cores({"cpu"}), "1-2 | 0 | 0");
  // Favoured cores of one design only boost higher, and share one counter.
  Put("sys/bus/event_source/devices/cpu/type", "4");
  Start();
  EXPECT_EQ(Cores({"cpu"}), "1-4 | 0 | 0");
}

TEST_F(PlacementTest, AJobThatNamesNoCoresGetsOneKindToo) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Start();
  const std::string model = Device("cpu").model();
  Put("sys/bus/event_source/devices",
      {{"cpu_core/cpus", "0-5\n"}, {"cpu_atom/cpus", "6-15\n"}});
  Start();
  EXPECT_EQ(Cores({"cpu"}), "0-5 | 0 | 6-7");
  EXPECT_EQ(Cores({"GPU-a"}), "0-5 | 0 | 6-7");
  // Its series are not those that were measured on every core.
  EXPECT_EQ(Device("cpu").model(), model + " (fastest cores)");
  EXPECT_EQ(Acquire({"cpu"})->fingerprint().device_model(),
            Device("cpu").model());
}

TEST_F(PlacementTest, AnAmdGpuIsChosenAndGrantedThroughRocr) {
  for (const int i : {0, 1}) {
    const std::string pci = absl::StrCat("0000:c", i, ":00.0");
    AddDrmCard(i, pci, "amdgpu");
    Put(absl::StrCat("opencl/", i), {{"vendor", "0x1002"}, {"pci", pci}});
  }
  SetEnv("ROCR_VISIBLE_DEVICES", "1");
  options_.grant.other = CurrentGrant().other;
  Start();
  EXPECT_THAT(GpuIds(), ElementsAre("0000:c1:00.0"));
  Placement placement = Acquire({"0000:c1:00.0"})->placement();
  EXPECT_EQ(placement.env["ROCR_VISIBLE_DEVICES"], "1");
  EXPECT_EQ(placement.env_if_denied["ROCR_VISIBLE_DEVICES"], "0");
  // These count what ROCr has left.
  EXPECT_EQ(placement.env["GPU_DEVICE_ORDINAL"], "0");
  EXPECT_EQ(placement.env["HIP_VISIBLE_DEVICES"], "0");
  placement = Acquire({"cpu"})->placement();
  EXPECT_EQ(placement.env["ROCR_VISIBLE_DEVICES"], "-1");
}

TEST_F(PlacementTest, HipsSelectorGrantsAmongWhatRocrHasLeft) {
  const auto granted = [] { return CurrentGrant().other.value(); };
  SetEnv("HIP_VISIBLE_DEVICES", "1");
  EXPECT_THAT(granted(), ElementsAre("1"));
  SetEnv("ROCR_VISIBLE_DEVICES", "2,3");
  EXPECT_THAT(granted(), ElementsAre("3"));
  SetEnv("HIP_VISIBLE_DEVICES", "-1");
  EXPECT_THAT(granted(), ElementsAre());
}

TEST_F(PlacementTest, AJobSeesOnlyItsOwnGpus) {
  // The index, the minor number and the address are all in different orders.
  AddNvidia(0, "a", "0000:af:00.0", 1);
  AddNvidia(1, "b", "0000:3b:00.0", 0);
  AddIntel(0, "0000:3a:00.0", "xe");
  AddIntel(1, "0000:29:00.0", "xe");
  Start();
  const struct {
    std::vector<std::string> ids;
    const char* cuda;
    const char* mask;
    const char* mask_if_denied;
    const char* allowed;
  } cases[] = {{{"cpu"}, "", "9999", "", ""},
               {{"GPU-a"}, "GPU-a", "9999", "", "nvidia1 nvidiactl nvidia-uvm"},
               {{"GPU-a", "GPU-b"},
                "GPU-a,GPU-b",
                "9999",
                "",
                "nvidia0 nvidia1 nvidiactl nvidia-uvm"},
               {{"0000:3a:00.0"}, "", "1", "0", "dri/card0 dri/renderD128"},
               {{"0000:29:00.0"}, "", "0", "0", "dri/card1 dri/renderD129"}};
  for (const auto& [ids, cuda, mask, mask_if_denied, allowed] : cases) {
    SCOPED_TRACE(ids[0]);
    Placement placement = Acquire(ids)->placement();
    EXPECT_THAT(placement.env["SAMERIG_DEVICE"], testing::StartsWith(ids[0]));
    EXPECT_EQ(placement.env.at("CUDA_VISIBLE_DEVICES"), cuda);
    EXPECT_EQ(placement.env["ZE_AFFINITY_MASK"], mask);
    EXPECT_EQ(placement.env_if_denied["ZE_AFFINITY_MASK"], mask_if_denied);
    EXPECT_EQ(Names(placement.allowed_nodes), allowed);
    EXPECT_EQ(placement.allowed_nodes.size() + placement.denied_nodes.size(),
              8U);
  }
}

TEST_F(PlacementTest, FollowsTheRecordedDgx2) {
  SKIP_WITHOUT_RECORDINGS();
  Replay("HWLOC_XMLFILE", Recording("samples/captured/hwloc/nvidiaDGX2.xml"));
  AddNvidia(0, "a", "0000:34:00.0", 0);
  AddNvidia(1, "b", "0000:b7:00.0", 1);
  Start();
  EXPECT_EQ(Cores({"GPU-a"}), "1 | 0 | 0");
  EXPECT_EQ(Cores({"GPU-b"}), "24-25 | 1 | 0");
  EXPECT_EQ(Cores({"GPU-a", "GPU-b"}), "1,24-25 | 0-1 | 0");
}

TEST_F(PlacementTest, TellsPciDomainsApartOnTheRecordedPower8) {
  SKIP_WITHOUT_RECORDINGS();
  Replay("HWLOC_XMLFILE",
         Recording("samples/captured/hwloc/power8gpudistances.xml"));
  AddNvidia(0, "a", "0003:01:00.0", 0);
  AddNvidia(1, "b", "000a:01:00.0", 1);
  Start();
  EXPECT_THAT(Acquire({"GPU-a"})->placement().numa_nodes, ElementsAre(0));
  EXPECT_THAT(Acquire({"GPU-b"})->placement().numa_nodes, ElementsAre(1));
}

TEST_F(PlacementTest, AllowsTheRecordedNodesThatAreGpuMemory) {
  SKIP_WITHOUT_RECORDINGS();
  ASSERT_OK_AND_ASSIGN(
      const pid_t tar,
      Spawn({.argv = {
                 "tar", "--strip-components=1", "-C", root_.path(), "-xf",
                 Recording(
                     "samples/captured/hwloc/nvidiagpunumanodes.tar.bz2")}}));
  ASSERT_EQ(AwaitChild(tar, [] {}).value_or(-1), 0);
  Replay("HWLOC_FSROOT", root_.path());
  SetEnv("HWLOC_COMPONENTS", "linux,stop");
  Put("proc/self/status", "Mems_allowed_list:\t0,8,250-255\n");
  Put("sys/devices/system/node/has_cpu", "0,8\n");
  options_.grant.cpus = ParseList("88-103");
  Start();
  EXPECT_EQ(Cores({"cpu"}), "92-103 | 8,250-255 | 88-91");
}

TEST_F(PlacementTest, TooFewCoresForAJobPerGpuIsAFinding) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  AddNvidia(1, "b", "0000:02:00.0", 1);
  options_.job_per_gpu = true;
  options_.grant.cpus = {0, 1};
  Start();
  EXPECT_EQ(Cores({"GPU-b"}), "0-1 | 0 | 0-1");
  EXPECT_THAT(Findings(), HasSubstr("jobs on 2 GPUs share 1 core"));
}

TEST(CorePlanTest, JobsPerGpuNeverShareACoreWhileThereIsOneEach) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    wire::Topology topology;
    const int cores = 1 + random() % 12;
    for (int i = 0; i < cores; ++i) {
      wire::Topology::Core& core = *topology.add_cores();
      core.set_numa_node(random() % 3);
      core.add_cpus(i);
      core.add_cpus(i + cores);
    }
    const CorePlan plan(topology, {});
    std::vector<wire::Gpu> gpus(1 + random() % plan.job_core_count());
    for (size_t i = 0; i < gpus.size(); ++i) {
      gpus[i].mutable_device()->set_id(absl::StrCat(i));
      if (random() % 8 != 0) {
        gpus[i].mutable_device()->set_numa_node(random() % 4);
      }
    }
    std::set<int> taken;
    for (const wire::Gpu& gpu : gpus) {
      Placement placement;
      plan.Place({&gpu, 1}, gpus, placement);
      if (cores >= 4) {
        taken.insert(placement.agent_cpus.begin(), placement.agent_cpus.end());
      }
      ASSERT_FALSE(placement.cpus.empty()) << round;
      for (const int cpu : placement.cpus) {
        ASSERT_TRUE(taken.insert(cpu).second) << round;
        ASSERT_EQ(
            std::ranges::count(placement.cpus, (cpu + cores) % (2 * cores)), 1);
      }
    }
  }
}

}  // namespace
}  // namespace samerig::devices
