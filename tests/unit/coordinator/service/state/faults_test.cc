// Leases, fencing, retries and restarts.
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

using ::testing::HasSubstr;

constexpr char kDeviceFault[] =
    "lab_fault { kind: KIND_DEVICE detail: 'Xid 79' }";
constexpr char kLog[] = "log { data: 'x' }";

// `first` runs the one job, and `second` is idle.
struct TwoMachines : LabRig {
  TwoMachines() {
    Join("first");
    Join("second");
    Submit(JobsNamed("j"));
    Report("first");
  }
};

TEST(FaultsTest, HeartbeatsNeedNoCommit) {
  TwoMachines rig;
  const int commits = rig.commits;
  rig.PassTime(absl::Minutes(3));
  EXPECT_EQ(rig.commits, commits);
  EXPECT_EQ(rig.job(1).attempt(), 1);
}

TEST(FaultsTest, ALostMachinesJobMovesWithinAMinuteAndItsResultIsFenced) {
  TwoMachines rig;
  const v1::AttemptId stale = rig.agents["first"].held[0].id();
  rig.agents["first"].alive = false;
  rig.PassTime(absl::Seconds(40));
  EXPECT_TRUE(rig.lab().FindAttempt(stale));
  rig.PassTime(absl::Seconds(10));
  EXPECT_EQ(rig.Running("second"), "j");
  EXPECT_EQ(rig.StateOf("first"), v1::Machine::STATE_OFFLINE);
  EXPECT_THAT(rig.job(1).retries(0), HasSubstr("silent for 45"));
  EXPECT_FALSE(rig.lab().FindAttempt(stale));

  const auto held = rig.agents["first"].held;
  rig.Reconnect("first");
  rig.Submit(JobsNamed("next"));
  EXPECT_THAT(rig.Why(2), HasSubstr("first is busy with a job that is ending"));
  rig.agents["first"].held = held;
  rig.Finish("first", "results { gates: true verdict: VERDICT_REGRESSED }");
  EXPECT_EQ(rig.Running("first"), "next");
  rig.Finish("second");
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_PASSED);
}

TEST(FaultsTest, AMachineCannotSpeakForAnothersAttempt) {
  TwoMachines rig;
  rig.agents["second"].held = rig.agents["first"].held;
  rig.Finish("second");
  EXPECT_EQ(rig.job(1).state(), v1::JOB_STATE_RUNNING);
}

TEST(FaultsTest, AJobCarriesOnThroughARestartOfTheCoordinator) {
  TwoMachines rig;
  rig.Send("first", kLog);
  rig.Restart();
  rig.Reconnect("second");
  rig.PassTime(absl::Seconds(119));
  rig.Reconnect("first");
  EXPECT_EQ(rig.agents["first"].held[0].acknowledged(), 1);
  rig.Send("first", absl::StrCat("sequence: 1 ", kLog));
  rig.Finish("first");
  EXPECT_EQ(rig.job(1).attempt(), 1);
  EXPECT_EQ((rig.store.events[{1, 1}].size()), 1);
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_PASSED);
}

TEST(FaultsTest, LeasesExpireOnceTheGraceAfterARestartIsOver) {
  TwoMachines rig;
  rig.Restart();
  rig.Reconnect("second");
  rig.PassTime(absl::Seconds(121));
  EXPECT_EQ(rig.Running("second"), "j");
}

TEST(FaultsTest, APausedCoordinatorDoesNotBlameItsAgents) {
  TwoMachines rig;
  rig.JumpSteadyClock(absl::Minutes(10));
  rig.lab().Tick(rig.now());
  rig.PassTime(absl::Seconds(1));
  EXPECT_EQ(rig.job(1).attempt(), 1);
  EXPECT_EQ(rig.StateOf("first"), v1::Machine::STATE_BUSY);
}

TEST(FaultsTest, ARestartedAgentsJobIsRetriedAtOnceABoundedNumberOfTimes) {
  LabRig rig;
  rig.Join("m#1");
  rig.Submit(JobsNamed("j"));
  for (int start = 1; start <= 5; ++start) {
    EXPECT_EQ(rig.job(1).attempt(), start);
    rig.Kill(absl::StrCat("m#", start));
    rig.Join(absl::StrCat("m#", start + 1));
  }
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_FAILED);
  EXPECT_EQ(rig.job(1).outcome().failures(0).kind(), v1::Failure::KIND_LOST);
  EXPECT_EQ(rig.job(1).retries_size(), 4);
}

TEST(FaultsTest, ACrashingBenchmarkIsAResult) {
  TwoMachines rig;
  rig.Finish("first", "failures { kind: KIND_SIGNAL }");
  EXPECT_EQ(rig.job(1).attempt(), 1);
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_FAILED);
}

TEST(FaultsTest, ADeviceFaultIsRetriedOnceElsewhere) {
  LabRig rig;
  rig.Join("m", Gpu("g"));
  rig.Submit(JobsNamed("busy", 1, kNeedsGpu));
  rig.Join("n", Gpu("g", "T4"));
  rig.Submit(JobsNamed("j", 1, kNeedsGpu));
  rig.Finish("n", kDeviceFault);
  rig.Restart();
  rig.Reconnect("m");
  rig.Reconnect("n");
  EXPECT_THAT(rig.Why(2),
              HasSubstr("n is where the job met a fault of device g"));
  rig.Finish("m");
  rig.Finish("m", kDeviceFault);
  EXPECT_EQ(rig.job(2).outcome().failures(0).kind(), v1::Failure::KIND_DEVICE);
  EXPECT_EQ(rig.batch(2).outcome(), v1::OUTCOME_FAILED);
}

TEST(FaultsTest, TheOnlyDeviceGetsTheSecondTry) {
  LabRig rig;
  rig.Join("m", Gpu("g"));
  rig.Submit(JobsNamed("j", 1, kNeedsGpu));
  rig.Finish("m", kDeviceFault);
  rig.Finish("m");
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_PASSED);
}

TEST(FaultsTest, AMachineThatLosesEveryJobCannotUseUpItsAttempts) {
  LabRig rig;
  rig.Join("good");
  rig.Submit(JobsNamed("j", 2));
  rig.Join("broken");
  rig.Finish("broken", "lab_fault { kind: KIND_LOST }");
  EXPECT_THAT(rig.Why(1), HasSubstr("broken lost this job before"));
  rig.Finish("good");
  EXPECT_EQ(rig.Running("good"), "j2");
}

TEST(FaultsTest, ARetryGoesBackWhenTheOtherMachinesHaveGone) {
  LabRig rig;
  rig.Join("other");
  rig.Submit(JobsNamed("j", 2));
  rig.Join("m");
  rig.Finish("m", kDeviceFault);
  EXPECT_OK(rig.lab().Drain("other", "", rig.now()));
  rig.PassTime(absl::Seconds(17));
  EXPECT_EQ(rig.Running("m"), "j2");
}

TEST(FaultsTest, ASecondAgentWithTheSameNameIsRefused) {
  TwoMachines rig;
  rig.Join("first#twin");
  EXPECT_LT(rig.agents["first"].last.heartbeat_seconds(), 1);
  rig.PassTime(absl::Seconds(1));
  EXPECT_EQ(rig.agents["first#twin"].closed.code(),
            absl::StatusCode::kAlreadyExists);
  EXPECT_EQ(rig.agents["first#twin"].responses, 0);
  EXPECT_EQ(rig.agents["first"].last.heartbeat_seconds(), 5);
  EXPECT_EQ(rig.job(1).attempt(), 1);
}

TEST(FaultsTest, ARestartedAgentTakesOverFromItsOwnDeadStream) {
  for (const bool seen_to_end : {true, false}) {
    TwoMachines rig;
    rig.Join("first#again");
    // Its last words were still on their way.
    rig.Report("first");
    rig.agents["first"].alive = false;
    if (seen_to_end) rig.Kill("first");
    if (!seen_to_end) rig.PassTime(absl::Seconds(11));
    EXPECT_OK(rig.agents["first#again"].closed);
    EXPECT_GT(rig.agents["first#again"].responses, 0);
    EXPECT_EQ(rig.job(1).attempt(), 2);
  }
}

TEST(FaultsTest, AJobMovesAtOnceFromAMachineThatLeftOrWasRemoved) {
  TwoMachines rig;
  rig.Report("first", "leaving: true");
  rig.Kill("first");
  EXPECT_EQ(rig.Running("second"), "j");
  rig.Join("third");
  EXPECT_OK(rig.lab().Remove("second", rig.now()));
  rig.Settle();
  EXPECT_EQ(rig.Running("third"), "j");
  EXPECT_THAT(rig.agents["second"].closed, FailsWith("was removed"));
  EXPECT_FALSE(rig.store.machines.contains("second"));
}

TEST(FaultsTest, AnAttemptWhoseEventsHaveAGapStartsAfresh) {
  TwoMachines rig;
  rig.Send("first", absl::StrCat("sequence: 4 ", kLog));
  EXPECT_THAT(rig.job(1).retries(0), HasSubstr("event 4 where 1 was due"));
  EXPECT_TRUE(rig.store.events.empty());
}

TEST(FaultsTest, ANewerVersionOfTheProtocolIsRefused) {
  LabRig rig;
  rig.Join("m", "", "hello { protocol: 3 }");
  EXPECT_THAT(rig.agents["m"].closed, FailsWith("upgrade the coordinator"));
  EXPECT_TRUE(rig.store.machines.empty());
}

}  // namespace
}  // namespace samerig::state
