#include <absl/strings/str_cat.h>

#include "tests/unit/agent/devices/machine_rig.h"

namespace samerig::devices {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char kGovernor[] =
    "sys/devices/system/cpu/cpufreq/policy0/scaling_governor";

class ClocksTest : public MachineRig {
 protected:
  ClocksTest() {
    options_.lock_clocks = true;
    AddNvidia(0, "a", "0000:01:00.0", 0);
    Put("proc/sys/kernel/random/boot_id", "first");
    // One policy governs every CPU.
    Put(kGovernor, "powersave\n");
    for (int cpu = 0; cpu < 16; ++cpu) {
      const Path folder =
          root_.path() / absl::StrCat("sys/devices/system/cpu/cpu", cpu);
      std::filesystem::create_directories(folder);
      std::filesystem::create_symlink("../cpufreq/policy0", folder / "cpufreq");
    }
  }

  std::string State() const {
    return Get(kGovernor) + " " + Get("nvidia/0/locked_mhz");
  }

  void CrashDuringAJob() {
    EXPECT_EXIT(
        {
          Start();
          const auto lease = Acquire({"GPU-a"});
          raise(SIGKILL);
        },
        testing::KilledBySignal(SIGKILL), "");
    EXPECT_EQ(State(), "performance 585");
  }
};

TEST_F(ClocksTest, NothingIsTouchedWithoutTheOptIn) {
  options_.lock_clocks = false;
  Start();
  const auto lease = Acquire({"GPU-a"});
  EXPECT_EQ(State(), "powersave ");
  EXPECT_EQ(lease->fingerprint().governor(), "powersave");
  EXPECT_EQ(lease->fingerprint().clocks(), "up to 1590 MHz");
  EXPECT_THAT(Findings(), HasSubstr("--lock-clocks"));
}

TEST_F(ClocksTest, AreLockedForTheLeaseAndRestored) {
  Start();
  auto lease = Acquire({"GPU-a"});
  EXPECT_EQ(State(), "performance 585");
  EXPECT_EQ(lease->fingerprint().governor(), "performance");
  // History compares values only under one driver.
  EXPECT_EQ(lease->fingerprint().driver(), "580.95.05 (base clock)");
  EXPECT_EQ(lease->fingerprint().clocks(),
            "locked at the base clock, read as 585 MHz");
  lease.reset();
  EXPECT_EQ(State(), "powersave ");
  EXPECT_EQ(Findings(), "");
}

TEST_F(ClocksTest, IntelLimitsMeetAtTheTopAndPartAgain) {
  AddIntel(0, "0000:29:00.0", "xe");
  const Path clock = "sys/class/drm/card0/device/tile0/gt0/freq0";
  Put(clock, {{"min_freq", "400"}, {"max_freq", "2000"}, {"rp0_freq", "2850"}});
  Start();
  auto lease = Acquire({"0000:29:00.0"});
  EXPECT_EQ(Get(clock / "min_freq") + Get(clock / "max_freq"), "28502850");
  lease.reset();
  EXPECT_EQ(Get(clock / "min_freq") + Get(clock / "max_freq"), "4002000");
}

TEST_F(ClocksTest, ASharedGovernorStaysUntilTheLastJobEnds) {
  AddNvidia(1, "b", "0000:02:00.0", 1);
  options_.job_per_gpu = true;
  Start();
  auto first = Acquire({"GPU-a"});
  auto second = Acquire({"GPU-b"});
  first.reset();
  EXPECT_EQ(State(), "performance ");
  second.reset();
  EXPECT_EQ(State(), "powersave ");
}

TEST_F(ClocksTest, AreRestoredAfterACrashEvenWithoutTheOptIn) {
  CrashDuringAJob();
  options_.lock_clocks = false;
  Start();
  EXPECT_EQ(State(), "powersave ");
}

TEST_F(ClocksTest, AreLeftAloneAfterAReboot) {
  CrashDuringAJob();
  Put("proc/sys/kernel/random/boot_id", "second");
  Put(kGovernor, "schedutil");
  Start();
  EXPECT_EQ(Get(kGovernor), "schedutil");
}

TEST_F(ClocksTest, ASecondProcessDoesNotUndoALivingAgentsLocks) {
  Start();
  const auto lease = Acquire({"GPU-a"});
  EXPECT_OK(Machine::Open(options_));
  EXPECT_EQ(State(), "performance 585");
}

TEST_F(ClocksTest, ARefusedLockLetsTheJobRunAndSaysSo) {
  Put("nvidia/0/read_only", "");
  Start();
  EXPECT_EQ(Acquire({"GPU-a"})->fingerprint().clocks(), "up to 1590 MHz");
  EXPECT_THAT(Findings(), HasSubstr("clocks cannot be locked"));
  EXPECT_EQ(State(), "powersave ");
  Remove("nvidia/0/read_only");
  EXPECT_EQ(Acquire({"GPU-a"})->fingerprint().clocks(),
            "locked at the base clock, read as 585 MHz");
  EXPECT_EQ(Findings(), "");
}

TEST_F(ClocksTest, AFailedRestoreIsReportedAndTriedAgain) {
  Start();
  auto lease = Acquire({"GPU-a"});
  Put("nvidia/0/error", "15");
  lease.reset();
  EXPECT_EQ(State(), "powersave 585");
  EXPECT_THAT(Findings(), HasSubstr("sudo nvidia-smi -i GPU-a -rgc"));
  Remove("nvidia/0/error");
  machine_->Refresh();
  EXPECT_EQ(State(), "powersave ");
  EXPECT_THAT(Findings(), Not(HasSubstr("still locked")));
}

}  // namespace
}  // namespace samerig::devices
