// What a job carries from one attempt to the next, and how a budget flows.
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

using ::testing::HasSubstr;

constexpr char kWorsePair[] =
    "block { launches {} launches {} stakes { benchmark: 'j' metric: 't' "
    "margins: 20 } "
    "stakes { margins: 20 } }";

std::string WantsTime(double seconds, bool unsafe = true) {
  return absl::StrFormat(
      "wants_time: true seconds: %g launches: 20 results { gates: true "
      "verdict: VERDICT_INCONCLUSIVE unsafe: %d }",
      seconds, unsafe);
}

const v1::Assignment& Held(const LabRig& rig) {
  return rig.agents.at("m").held.at(0).assignment();
}

TEST(EvidenceTest, ThreeAttemptsHaveOneJobsShareThroughRestarts) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 1, "base {}"));
  for (int attempt = 1; attempt <= 2; ++attempt) {
    rig.Send("m", kWorsePair);
    rig.Restart();
    rig.Reconnect("m");
    rig.Finish("m", "lab_fault { kind: KIND_LOST }");
    ASSERT_EQ(Held(rig).evidence_size(), 1);
    // The boldest bet doubles, and its opposite is lost for good.
    EXPECT_NEAR(Held(rig).evidence(0).worse(1), attempt * std::log(2), 1e-12);
    EXPECT_EQ(Held(rig).evidence(0).better(1), -HUGE_VAL);
  }
}

TEST(EvidenceTest, AGroupIsJudgedOnPairsFromBeforeARestart) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 10, "base {}"));
  for (int job = 0; job < 10; ++job) {
    for (int pair = 0; pair < 3; ++pair) rig.Send("m", kWorsePair);
    rig.Restart();
    rig.Reconnect("m");
    rig.Finish("m");
  }
  ASSERT_EQ(rig.batch(1).groups_size(), 1);
  EXPECT_EQ(rig.batch(1).groups(0).pairs(), 30);
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_REGRESSED);
}

TEST(BudgetTest, WhatQuietJobsLeaveGoesToTheUndecidedOne) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 4, "base {}") + "budget_seconds: 40");
  EXPECT_EQ(Held(rig).grant_seconds(), 10);
  rig.Finish("m", WantsTime(10));
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 2"));
  EXPECT_EQ(Held(rig).grant_seconds(), 14);
  rig.Restart();
  rig.Reconnect("m");
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 2"));
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 2"));

  EXPECT_EQ(rig.Running("m"), "j1");
  EXPECT_EQ(Held(rig).grant_seconds(), 24);
  EXPECT_EQ(Held(rig).last_turn().results_size(), 1);
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 5 launches: 8"));
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_PASSED);
  EXPECT_EQ(rig.batch(1).machine_seconds(), 21);
  EXPECT_EQ(rig.job(1).outcome().launches(), 28);
  EXPECT_EQ(rig.job(1).retries_size(), 0);
}

TEST(BudgetTest, WhatIsUnsafeGoesFirstAndASpentBudgetEndsTheRest) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 3, "base {}") + "budget_seconds: 30");
  rig.Finish("m", WantsTime(10, /*unsafe=*/false));
  rig.Finish("m", WantsTime(10));
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 1"));
  EXPECT_EQ(rig.Running("m"), "j2");
  EXPECT_EQ(Held(rig).grant_seconds(), 9);
  rig.Finish("m", WantsTime(9));
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_INCONCLUSIVE);
  EXPECT_EQ(rig.batch(1).done(), 3);
}

TEST(ProgressTest, TheEstimateComesFromLaunchesAndACancelKeepsTheirCount) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 3, "base {}"));
  EXPECT_FALSE(
      rig.lab().Progress(1, rig.now())->batch().has_estimated_seconds_left());
  rig.PassTime(absl::Seconds(4));
  rig.Send("m", "block { launches {} launches {} seconds_left: 6 }");
  EXPECT_EQ(rig.lab().Progress(1, rig.now())->batch().estimated_seconds_left(),
            6 + 2 * 10);

  rig.lab().Cancel(1, "cancelled", rig.now());
  rig.Settle();
  EXPECT_EQ(rig.job(1).outcome().launches(), 2);
  EXPECT_EQ(rig.job(1).outcome().seconds(), 4);
}

TEST(UpgradeTest, AnOldAgentIsListedButLosesItsJobAndGetsNoOther) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j"));
  rig.Restart();
  rig.agents["m"].hello.set_protocol(1);
  rig.Reconnect("m");
  EXPECT_OK(rig.agents["m"].closed);
  EXPECT_EQ(rig.Running("m"), "");
  EXPECT_THAT(rig.lab().Machines()->at(0).info().blocked(),
              HasSubstr("upgrade samerig-agent"));
  rig.Join("new");
  EXPECT_EQ(rig.Running("new"), "j");
}

TEST(UpgradeTest, AVerdictOfMethodOneFromAnAgentsSpoolIsMeasuredAgain) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j"));
  rig.Finish("m", absl::StrCat(kUnchanged, " method { version: 1 }"));
  EXPECT_EQ(rig.job(1).attempt(), 2);
}

TEST(KeyTest, TheSameWorkIsTheSameWhereverItWasSubmittedFrom) {
  const auto digest = [](const std::string& build,
                         const std::string& more = "") {
    return WorkDigest(Proto<v1::BatchSpec>(
        JobsNamed("j", 1, "candidate { build { " + build + " } }" + more)));
  };
  const std::string first =
      digest("tree: 'a' content: 'c' paths: '/one' description: 'x'");
  EXPECT_EQ(first, digest("tree: 'b' content: 'c' paths: '/two'"));
  EXPECT_NE(first, digest("tree: 'a' content: 'd'"));
  EXPECT_NE(first, digest("tree: 'a' content: 'c'", "margin: 0.5"));
}

TEST(KeyTest, AFolderOfTheMachinesIsOtherWorkAtAnotherCommit) {
  const auto digest = [](const std::string& commit) {
    return WorkDigest(Proto<v1::BatchSpec>(
        JobsNamed("j", 1, "candidate { build { host_path: '/b' } }") +
        "commit: '" + commit + "'"));
  };
  EXPECT_EQ(digest("one"), digest("one"));
  EXPECT_NE(digest("one"), digest("two"));
}

}  // namespace
}  // namespace samerig::state
