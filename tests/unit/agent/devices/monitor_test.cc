#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "tests/unit/agent/devices/machine_rig.h"

namespace samerig::devices {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class MonitorTest : public MachineRig {
 protected:
  void Watch(const std::string& id) {
    Start();
    lease_ = Acquire({id});
    monitor_ = lease_->Watch(
        [this](pid_t pid) { return std::to_string(pid) == job_.pid(); });
  }
  // A block during which `files` under `folder` are written.
  BlockReport Block(const Path& folder, const Files& files) {
    monitor_->BeginBlock();
    Put(folder, files);
    return monitor_->EndBlock();
  }
  // A block in whose middle alone these processes are seen.
  BlockReport BlockWithVisitors(const std::string& pids) {
    monitor_->BeginBlock();
    Put("nvidia/0/compute_pids", pids + " " + job_.pid());
    monitor_->BetweenLaunches();
    Remove("nvidia/0/compute_pids");
    return monitor_->EndBlock();
  }

  const Bystander job_;
  std::unique_ptr<Lease> lease_;
  std::unique_ptr<Monitor> monitor_;
};

TEST_F(MonitorTest, HostLoadIsRecordedAndNeverADisturbance) {
  const std::string throttles =
      "sys/devices/system/cpu/cpu2/thermal_throttle/package_throttle_count";
  Watch("cpu");
  EXPECT_FALSE(Block("", {}).telemetry.has_cpu_pressure());
  const std::string some = "some avg10=9.00 avg60=1.00 avg300=0.00 total=";
  Put("",
      {{"proc/pressure/cpu", some + "5\nfull total=0\n"}, {throttles, "3"}});
  EXPECT_EQ(Block("", {}).telemetry.cpu_pressure(), 0);
  const BlockReport report = Block(
      "", {{"proc/pressure/cpu", some + "99000000000\n"}, {throttles, "4"}});
  EXPECT_EQ(report.telemetry.cpu_pressure(), 1);
  EXPECT_THAT(report.telemetry.throttle_reasons(), ElementsAre("cpu_thermal"));
  EXPECT_EQ(report.disturbance, "");
}

TEST_F(MonitorTest, TelemetryIsOfTheLeasedGpuWhateverItsIndex) {
  AddNvidia(0, "b", "0000:af:00.0", 1);
  AddNvidia(1, "a", "0000:3b:00.0", 0);
  Put("nvidia/0", {{"celsius", "90"}, {"reasons", "0x40"}});
  Put("nvidia/1",
      {{"celsius", "40"}, {"power_mw", "26500"}, {"energy_mj", "1000"}});
  Watch("GPU-a");
  const BlockReport report = Block(
      "nvidia/1", {{"celsius", "55"}, {"energy_mj", "8500"}, {"mhz", "1200"}});
  EXPECT_EQ(report.telemetry.ShortDebugString(),
            "min_clock_mhz: 1200 max_clock_mhz: 1590 "
            "max_temperature_celsius: 55 mean_power_watts: 26.5 "
            "energy_joules: 7.5");
  EXPECT_EQ(report.disturbance, "");
}

TEST_F(MonitorTest, HeatDisturbsAndTheJobsOwnLoadDoesNot) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Put("nvidia/0", {{"power_cap_ns", "5"}, {"software_thermal_ns", "5"}});
  Watch("GPU-a");
  const struct {
    Files change;
    std::vector<std::string> reasons;
    bool disturbed;
  } cases[] = {{{{"mhz", "300"}}, {}, false},
               {{{"reasons", "0x1"}}, {}, false},
               {{{"reasons", "0x4"}}, {"power_cap"}, false},
               {{{"reasons", "0x8"}}, {"hardware_slowdown"}, false},
               {{{"reasons", "0x40"}}, {"hardware_thermal"}, true},
               {{{"reasons", "0x80"}}, {"power_brake"}, true},
               {{{"power_cap_ns", "900"}}, {"power_cap"}, false},
               {{{"software_thermal_ns", "900"}}, {"software_thermal"}, true},
               {{{"software_thermal_ns", "900"}}, {}, false}};
  for (const auto& [change, reasons, disturbed] : cases) {
    SCOPED_TRACE(change.begin()->first + " " + change.begin()->second);
    const BlockReport report = Block("nvidia/0", change);
    Remove("nvidia/0/reasons");
    EXPECT_THAT(report.telemetry.throttle_reasons(),
                testing::ElementsAreArray(reasons));
    EXPECT_EQ(!report.disturbance.empty(), disturbed);
    EXPECT_EQ(report.fault, "");
  }
}

TEST_F(MonitorTest, OnlyAnothersProcessIsForeign) {
  const Bystander other;
  const std::string beyond_any_pid = "5000000";
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Watch("GPU-a");
  EXPECT_EQ(BlockWithVisitors("").disturbance, "");
  // In a container, the driver may give the job's own pid as the host has it.
  EXPECT_EQ(BlockWithVisitors(beyond_any_pid).disturbance, "");
  const BlockReport visited = BlockWithVisitors(other.pid());
  EXPECT_THAT(visited.telemetry.foreign_processes(),
              ElementsAre("sleep (pid " + other.pid() + ")"));
  EXPECT_THAT(visited.disturbance, HasSubstr("GPU-a was also used by sleep"));
  EXPECT_THAT(Block("nvidia/0", {{"compute_pids", beyond_any_pid}}).disturbance,
              HasSubstr("an unknown process (pid 5000000)"));
}

TEST_F(MonitorTest, ProcessesAreNotListedDuringALaunch) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Watch("GPU-a");
  monitor_->BeginBlock();
  Remove("nvidia/0/listings");
  Remove("nvidia/0/samples");
  for (int i = 0; i < 12000 && Get("nvidia/0/samples").size() < 6; ++i) {
    absl::SleepFor(absl::Milliseconds(5));
  }
  EXPECT_GE(Get("nvidia/0/samples").size(), 6);
  EXPECT_EQ(Get("nvidia/0/listings"), "");
}

TEST_F(MonitorTest, AProgramsOwnXidIsNoFaultOfTheDevice) {
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Put("nvidia/0/xids", "79");
  Watch("GPU-a");
  const BlockReport own = Block("nvidia/0", {{"xids", "79 31"}});
  EXPECT_THAT(own.telemetry.xid_errors(), ElementsAre(31));
  EXPECT_EQ(own.fault + own.disturbance, "");
  const BlockReport lost =
      Block("nvidia/0", {{"xids", "79 31 79"}, {"error", "15"}});
  EXPECT_THAT(lost.fault, HasSubstr("GPU-a reported Xid 79"));
  EXPECT_THAT(lost.fault, HasSubstr("GPU is lost"));
}

TEST_F(MonitorTest, ADriverThatHangsInABlockIsAFault) {
  options_.probe_deadline = absl::Seconds(3);
  AddNvidia(0, "a", "0000:01:00.0", 0);
  Watch("GPU-a");
  EXPECT_THAT(Block("nvidia/0", {{"hang", ""}}).fault,
              HasSubstr("NVML gave no answer within"));
}

TEST_F(MonitorTest, ReadsI915) {
  const Path card = "sys/class/drm/card0";
  AddIntel(0, "0000:29:00.0", "i915");
  Put(card, {{"gt/gt0/rps_act_freq_mhz", "0\n"},
             {"device/hwmon/hwmon4/energy1_input", "1000000\n"},
             {"error", "No error state collected\n"}});
  Watch("0000:29:00.0");
  const BlockReport capped =
      Block(card, {{"gt/gt0/rps_act_freq_mhz", "2100\n"},
                   {"gt/gt0/throttle_reason_status", "1\n"},
                   {"gt/gt0/throttle_reason_pl1", "1\n"},
                   {"gt/gt0/throttle_reason_thermal", "0\n"},
                   {"device/hwmon/hwmon4/energy1_input", "4000000\n"}});
  EXPECT_EQ(capped.telemetry.min_clock_mhz(), 2100);
  EXPECT_EQ(capped.telemetry.energy_joules(), 3);
  EXPECT_FALSE(capped.telemetry.has_max_temperature_celsius());
  EXPECT_THAT(capped.telemetry.throttle_reasons(), ElementsAre("pl1"));
  EXPECT_EQ(capped.disturbance + capped.fault, "");
  EXPECT_THAT(Block(card, {{"error", "GPU HANG: ecode 12:1"}}).fault,
              HasSubstr("a hang of 0000:29:00.0"));
  EXPECT_EQ(Block(card, {}).fault, "");
}

TEST_F(MonitorTest, ReadsEachTileOfXe) {
  const Path device = "sys/class/drm/card0/device";
  AddIntel(0, "0000:29:00.0", "xe");
  Watch("0000:29:00.0");
  const BlockReport hot =
      Block(device, {{"tile0/gt0/freq0/act_freq", "1600"},
                     {"tile1/gt1/freq0/throttle/reason_prochot", "1"},
                     {"hwmon/hwmon2/temp2_input", "97000"}});
  EXPECT_EQ(hot.telemetry.max_clock_mhz(), 1600);
  EXPECT_EQ(hot.telemetry.max_temperature_celsius(), 97);
  EXPECT_EQ(hot.disturbance, "0000:29:00.0 was throttled (prochot)");
  monitor_->BeginBlock();
  Remove("sys/class/drm/card0");
  EXPECT_THAT(monitor_->EndBlock().fault, HasSubstr("vanished"));
}

TEST_F(MonitorTest, ADrmClientCountsOnceItHasUsedThisCard) {
  const Bystander other;
  AddIntel(0, "0000:29:00.0", "xe");
  Watch("0000:29:00.0");
  const std::string here = "drm-pdev:\t0000:29:00.0\n";
  AddClient(job_, "renderD128", here + "drm-cycles-ccs:\t900\n");
  const struct {
    std::string fdinfo;
    const char* screen;
    bool foreign;
  } cases[] = {
      {here + "drm-cycles-ccs:\t0\ndrm-total-cycles-ccs:\t77\n"
              "drm-engine-capacity-ccs:\t4\n",
       "disabled", false},
      {"drm-pdev:\t0000:3a:00.0\ndrm-cycles-ccs:\t5\n", "disabled", false},
      {here + "drm-total-vram0:\t512 MiB\n", "disabled", true},
      {here + "drm-engine-render:\t5 ns\n", "disabled", true},
      {here + "drm-engine-render:\t5 ns\n", "enabled", false},
      {here + "drm-engine-compute:\t5 ns\n", "enabled", true}};
  for (const auto& [fdinfo, screen, foreign] : cases) {
    AddClient(other, "renderD128", fdinfo);
    Put("sys/class/drm/card0/card0-DP-1/enabled", screen);
    EXPECT_EQ(Block("", {}).telemetry.foreign_processes_size(), foreign ? 1 : 0)
        << fdinfo << screen;
  }
}

}  // namespace
}  // namespace samerig::devices
