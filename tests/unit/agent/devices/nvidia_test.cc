// Where NVIDIA's drivers differ from each other, and what follows an Xid.
#include <absl/strings/str_cat.h>

#include "tests/unit/agent/devices/machine_rig.h"

namespace samerig::devices {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class NvidiaTest : public MachineRig {
 protected:
  NvidiaTest() { AddNvidia(0, "a", "0000:01:00.0", 0); }

  // A job of one block, during which the card's `files` are written.
  BlockReport Job(const Files& files) {
    auto lease = Acquire({"GPU-a"});
    auto monitor = lease->Watch([](pid_t) { return false; });
    monitor->BeginBlock();
    Put("nvidia/0", files);
    const BlockReport report = monitor->EndBlock();
    monitor.reset();
    lease.reset();
    machine_->AfterJob({"GPU-a"});
    return report;
  }
  bool Quarantined() const {
    return Device("GPU-a").health() == v1::Device::HEALTH_QUARANTINED;
  }
};

TEST_F(NvidiaTest, AJobFindsADriverThatOnlyTheAgentsLibraryPathLeadsTo) {
  Put("", {{"driver/libcuda.so.1", ""}, {"other/libz.so.1", ""}});
  options_.library_folders = {root_.path() / "other", root_.path() / "driver"};
  Start();
  Variables env = {{"LD_LIBRARY_PATH", "/own"}};
  EXPECT_THAT(AddDeviceEnv(Acquire({"GPU-a"})->placement().env, {}, env),
              ElementsAre());
  EXPECT_EQ(env["LD_LIBRARY_PATH"],
            "/own:" + (root_.path() / "driver").string());
  EXPECT_FALSE(Acquire({"cpu"})->placement().env.contains("LD_LIBRARY_PATH"));
}

TEST_F(NvidiaTest, EveryDriversProcessListIsRead) {
  const Bystander first;
  const Bystander second;
  Put("nvidia/0/compute_pids", first.pid() + " " + second.pid());
  for (const char* driver : {"470.256.02", "525.60.11", "535.43.02",
                             "535.86.05", "535.98", "535.104.05"}) {
    Put("nvidia/driver", driver);
    Start();
    EXPECT_EQ(Device("GPU-a").reason(),
              absl::StrCat("in use by sleep (pid ", first.pid(),
                           "), sleep (pid ", second.pid(), ")"))
        << driver;
  }
}

TEST_F(NvidiaTest, AListThatFailsIsNotAnEmptyOne) {
  Start();
  EXPECT_THAT(Job({{"listing_error", "999"}}).disturbance,
              HasSubstr("who uses GPU-a is unknown"));
  EXPECT_EQ(Device("GPU-a").health(), v1::Device::HEALTH_BUSY);
  // One that never can be read must not stop the lab.
  Put("nvidia/0/listing_error", "3");
  EXPECT_EQ(Job({}).disturbance, "");
  EXPECT_THAT(Findings(), HasSubstr("other programs on GPU-a go unseen"));
}

TEST_F(NvidiaTest, APidNamespaceThatHidesOtherUsersIsAFinding) {
  const Path link = root_.path() / "proc/self/ns/pid";
  std::filesystem::create_directories(link.parent_path());
  const struct {
    const char* pids;
    const char* driver;
    bool hidden;
  } cases[] = {{"pid:[4026531836]", "535.113.01", false},
               {"pid:[4026532701]", "535.104.05", false},
               {"pid:[4026532701]", "535.113.01", true}};
  for (const auto& [pids, driver, hidden] : cases) {
    std::filesystem::remove(link);
    std::filesystem::create_symlink(pids, link);
    Put("nvidia/driver", driver);
    Start();
    EXPECT_EQ(Findings().find("--pid=host") != std::string::npos, hidden)
        << pids << driver;
  }
}

TEST_F(NvidiaTest, ARemoteDesktopIsADesktopAndMpsIsNamed) {
  const Bystander desktop("gnome-remote-desktop-daemon");
  const Bystander mps("nvidia-cuda-mps-server");
  Put("nvidia/0/compute_pids", desktop.pid());
  Start();
  EXPECT_EQ(Device("GPU-a").reason(), "");
  Put("nvidia/0/compute_pids", mps.pid());
  machine_->Refresh();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("an MPS server"));
  EXPECT_THAT(Findings(), HasSubstr("quit | sudo nvidia-cuda-mps-control"));
  // Its clients have a list of their own.
  const Bystander client("trainer");
  Put("nvidia/0/mps_pids", client.pid());
  machine_->Refresh();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("trainer (pid "));
}

TEST_F(NvidiaTest, ThrottleCountersAreFoundUnderEachDriversNumbers) {
  for (const char* driver : {"575.51.02", "580.76.05", "580.82.07"}) {
    Put("nvidia/driver", driver);
    Put("nvidia/0", {{"hardware_thermal_ns", "1"}, {"smoothing", "1"}});
    Start();
    EXPECT_THAT(Job({{"hardware_thermal_ns", "2"}, {"smoothing", "2"}})
                    .telemetry.throttle_reasons(),
                ElementsAre("hardware_thermal"))
        << driver;
  }
}

TEST_F(NvidiaTest, EachXidCostsWhatItsCatalogSays) {
  Put("nvidia/driver", "550.54.15");
  Start();
  const struct {
    std::vector<int> xids;
    bool fault;
    bool quarantine;
  } cases[] = {{{11, 13, 25, 32, 69, 80}, false, false},
               {{63, 92, 93, 106, 121, 137, 154, 160}, false, false},
               {{8, 94, 999}, true, false},
               {{48, 64, 79, 95, 109, 119, 151}, true, true}};
  for (const auto& [xids, fault, quarantine] : cases) {
    for (const int xid : xids) {
      SCOPED_TRACE(xid);
      Remove("nvidia/0/xids");
      const BlockReport report = Job({{"xids", absl::StrCat(xid)}});
      EXPECT_THAT(report.telemetry.xid_errors(), ElementsAre(xid));
      EXPECT_EQ(!report.fault.empty(), fault);
      EXPECT_EQ(Quarantined(), quarantine);
      machine_->Resume();
    }
  }
}

TEST_F(NvidiaTest, AnOldDriversGpuWaitsForResumeOrAReboot) {
  Put("nvidia/driver", "550.54.15");
  Put("proc/sys/kernel/random/boot_id", "first");
  Start();
  Job({{"xids", "119"}});
  Start();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("Xid 119"));
  EXPECT_THAT(Findings(), HasSubstr("--gpu-reset && samerig resume"));
  machine_->Resume();
  Start();
  EXPECT_FALSE(Quarantined());
  Job({{"xids", "119 119"}});
  EXPECT_TRUE(Quarantined());
  Put("proc/sys/kernel/random/boot_id", "second");
  Start();
  EXPECT_FALSE(Quarantined());
}

TEST_F(NvidiaTest, ANewDriverSaysWhenItsGpuHasRecovered) {
  Put("nvidia/0/recovery", "0");
  Start();
  Job({{"xids", "95"}, {"recovery", "1"}});
  machine_->Refresh();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("needs a reset"));
  Put("nvidia/0/recovery", "0");
  machine_->Refresh();
  EXPECT_FALSE(Quarantined());
  // Its Xid came while no job watched.
  Put("nvidia/0/recovery", "2");
  EXPECT_THAT(machine_->Acquire({"GPU-a"}), FailsWith("needs a reboot"));
  EXPECT_THAT(Findings(), Not(HasSubstr("--gpu-reset")));
  Put("nvidia/0/recovery", "5");
  machine_->Refresh();
  EXPECT_THAT(Device("GPU-a").reason(), HasSubstr("IMEX domain"));
}

}  // namespace
}  // namespace samerig::devices
