// Tiles, hang reports, and leaving a neighbour's card alone.
#include <absl/strings/str_cat.h>

#include "agent/devices/protocol/system.h"
#include "tests/unit/agent/devices/machine_rig.h"

namespace samerig::devices {
namespace {

using testing::HasSubstr;

constexpr char kFirst[] = "0000:29:00.0";
constexpr char kSecond[] = "0000:3a:00.0";

class IntelTest : public MachineRig {
 protected:
  IntelTest() {
    AddIntel(0, kFirst, "i915");
    AddIntel(1, kSecond, "xe");
  }
  void MakePonteVecchios() const {
    Put("intel", {{"hierarchy", "FLAT"}, {"0/tiles", "2"}, {"1/tiles", "2"}});
  }
};

TEST_F(IntelTest, AJobGetsTheDriversOwnHierarchy) {
  MakePonteVecchios();
  const struct {
    const char* by_default;
    const char* want;
    const char* driver;
  } cases[] = {{"FLAT", "FLAT 2,3 0,1", "1.3.31494 (FLAT by default)"},
               {"COMPOSITE", "COMPOSITE 1 0", "1.3.31494"},
               {nullptr, "COMPOSITE 1 0", "1.3.31494"}};
  for (const auto& [by_default, want, driver] : cases) {
    Remove("intel/hierarchy");
    if (by_default != nullptr) Put("intel/hierarchy", by_default);
    Start();
    const auto lease = Acquire({kSecond});
    EXPECT_EQ(SelectionOf(*lease, {}), want);
    // History compares values only under one driver.
    EXPECT_EQ(lease->fingerprint().driver(), driver);
    EXPECT_EQ(Device(kSecond).driver(), driver);
    EXPECT_EQ(LabelOf(Device(kSecond), "gpu.driver"), "1.3.31494");
  }
}

TEST_F(IntelTest, AJobChoosesItsHierarchyAndAmongItsOwnTiles) {
  MakePonteVecchios();
  Start();
  auto lease = Acquire({kSecond});
  const struct {
    Files own;
    const char* want;
  } cases[] = {
      {{{kIntelSelector, "0"}}, "FLAT 2 0"},
      {{{kIntelSelector, "1"}, {kIntelHierarchy, "COMBINED"}}, "COMBINED 3 1"},
      {{{kIntelSelector, "0.1"}}, "COMPOSITE 1.1 0.1"},
      {{{kIntelSelector, "0"}, {kIntelHierarchy, kComposite}}, "COMPOSITE 1 0"},
      {{{kIntelSelector, "2"}}, "FLAT 2,3 0,1 ZE_AFFINITY_MASK"},
      {{{kIntelSelector, "0.1"}, {kIntelHierarchy, kFlat}},
       "FLAT 2,3 0,1 ZE_AFFINITY_MASK"},
      {{{kIntelHierarchy, "flat"}}, "FLAT 2,3 0,1 ZE_FLAT_DEVICE_HIERARCHY"}};
  for (const auto& [own, want] : cases)
    EXPECT_EQ(SelectionOf(*lease, own), want);

  // An old runtime would read a mask of tiles as one of cards.
  for (const bool old : {false, true}) {
    lease.reset();
    Put("intel/hierarchy", kComposite);
    if (old) Remove("intel/hierarchy");
    Start();
    lease = Acquire({kSecond});
    EXPECT_EQ(SelectionOf(*lease, {{kIntelHierarchy, kFlat}}),
              old ? "COMPOSITE 1 0 ZE_FLAT_DEVICE_HIERARCHY" : "FLAT 2,3 0,1");
  }
}

TEST_F(IntelTest, AnInheritedMaskIsReadAsTheDriverWouldReadIt) {
  MakePonteVecchios();
  const struct {
    Files env;
    std::vector<std::string> want;
  } cases[] = {{{{"ZE_AFFINITY_MASK", "2,3"}}, {kSecond}},
               {{{"ZE_AFFINITY_MASK", "0,1"}}, {kFirst}},
               {{{"ZE_AFFINITY_MASK", "1"}}, {}},
               {{{"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}}, {kSecond}},
               {{{"ZE_AFFINITY_MASK", "0.0,0.1,1.0"}}, {kFirst}},
               {{{"ZE_FLAT_DEVICE_HIERARCHY", "FLAT"},
                 {"ZE_AFFINITY_MASK", "1"},
                 {"SLURM_JOB_ID", "7"}},
                {kSecond}}};
  for (const auto& [env, want] : cases) {
    for (const auto& [name, value] : env) SetEnv(name, value);
    options_.grant = CurrentGrant();
    options_.grant.cpus = {};
    Start();
    EXPECT_EQ(GpuIds(), want) << testing::PrintToString(env);
    if (want.empty()) {
      EXPECT_THAT(Findings(), HasSubstr("only some tiles of 0000:29:00.0"));
    }
  }
}

TEST_F(IntelTest, NoRuntimeIsStartedBesideARunningJob) {
  const Bystander other;
  options_.job_per_gpu = true;
  Put("opencl/0", {{"vendor", "0x8086"}, {"pci", kFirst}});
  Start();
  const auto running = Acquire({kFirst});
  const std::string starts = Get("intel/starts") + Get("opencl/starts");
  Acquire({kSecond});
  machine_->AfterJob({kSecond});
  machine_->Refresh();
  EXPECT_EQ(Device(kSecond).reason(), "");
  AddClient(other, "renderD129",
            "drm-pdev:\t0000:3a:00.0\ndrm-cycles-ccs:\t5\n");
  EXPECT_THAT(machine_->Acquire({kSecond}), FailsWith("in use by"));
  EXPECT_EQ(Get("intel/starts") + Get("opencl/starts"), starts);
}

TEST_F(IntelTest, SysfsAloneEndsNoQuarantine) {
  options_.job_per_gpu = true;
  Put("intel/1/error", "0x70000001");
  Start();
  const auto running = Acquire({kFirst});
  machine_->Refresh();
  EXPECT_THAT(machine_->Acquire({kSecond}), FailsWith("device is lost"));
}

TEST_F(IntelTest, ANeighboursFdinfoIsNotRead) {
  const Bystander other;
  // Only a reader of this file would take the process for the first card's.
  AddClient(other, "renderD129",
            "drm-pdev:\t0000:29:00.0\ndrm-cycles-ccs:\t5\n");
  Start();
  EXPECT_EQ(Device(kFirst).reason(), "");
}

TEST_F(IntelTest, EachHangIsSeenAndItsReportKept) {
  const struct {
    const char* id;
    const char* file;
    std::string heading;
  } cases[] = {{kFirst, "sys/class/drm/card0/error", "GPU HANG: ecode "},
               {kSecond, "sys/class/drm/card1/device/devcoredump/data",
                "**** Xe Device Coredump **** "}};
  for (const auto& [id, file, heading] : cases) {
    Put(file, heading + "of last week");
    Start();
    const auto lease = Acquire({id});
    const auto monitor = lease->Watch([](pid_t) { return false; });
    for (int hang = 0; hang < 10; ++hang) {
      monitor->BeginBlock();
      // The kernel makes no report while it holds one.
      const std::string report = absl::StrCat(heading, hang);
      if (!Get(file).starts_with(heading)) Put(file, report);
      const std::string fault = monitor->EndBlock().fault;
      ASSERT_THAT(fault, HasSubstr(absl::StrCat("a hang of ", id)));
      EXPECT_EQ(Get(fault.substr(fault.find('/'))), report);
    }
    monitor->BeginBlock();
    EXPECT_EQ(monitor->EndBlock().fault, "");
  }
  EXPECT_EQ(Glob(options_.state_folder, "hangs/*").size(), 8);
}

TEST_F(IntelTest, DoctorLeavesAHangReportWhereItIs) {
  options_.state_folder.clear();
  Put("sys/class/drm/card0/error", "GPU HANG: ecode 1");
  Start();
  EXPECT_EQ(Get("sys/class/drm/card0/error"), "GPU HANG: ecode 1");
  EXPECT_THAT(Findings(), HasSubstr("later hangs go unseen"));
}

}  // namespace
}  // namespace samerig::devices
