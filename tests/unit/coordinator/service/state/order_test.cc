// Which job goes next.
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Took(int seconds) {
  return absl::StrCat(kUnchanged, " seconds: ", seconds);
}

TEST(OrderTest, AnAcknowledgementCarriesTheNextAssignment) {
  LabRig rig;
  rig.Join("m");
  const uint64_t batch = rig.Submit(JobsNamed("j", 2));
  EXPECT_EQ(rig.Running("m"), "j1");
  EXPECT_DOUBLE_EQ(rig.agents["m"].held[0].assignment().alpha(), 0.009 / 2);
  const int responses = rig.agents["m"].responses;
  rig.Finish("m");
  EXPECT_EQ(rig.Running("m"), "j2");
  EXPECT_EQ(rig.agents["m"].responses, responses + 1);
  rig.Finish("m");
  EXPECT_EQ(rig.batch(batch).outcome(), v1::OUTCOME_PASSED);
  EXPECT_EQ(rig.StateOf("m"), v1::Machine::STATE_IDLE);
}

TEST(OrderTest, WhyCountsALongQueueAndNamesOnlyItsFront) {
  LabRig rig;
  rig.Submit(JobsNamed("night", 10'020));
  rig.Submit(JobsNamed("pr", 30));
  const v1::WhyResponse all = rig.lab().Why(0, rig.now());
  ASSERT_EQ(all.waiting_size(), 2);
  EXPECT_EQ(all.waiting(0).count(), 10'020);
  EXPECT_EQ(all.waiting(0).jobs_size(), 10'000);
  EXPECT_EQ(all.waiting(1).count(), 30);
  EXPECT_EQ(all.waiting(1).jobs_size(), 5);
  EXPECT_EQ(rig.lab().Why(2, rig.now()).waiting(0).jobs_size(), 30);
}

TEST(OrderTest, PullRequestsGoFirstAndTheNightlyJobsStillProgress) {
  LabRig rig;
  rig.Join("m");
  const uint64_t nightly = rig.Submit(JobsNamed("night", 1000));
  // Waiting behind its own jobs earns a batch nothing.
  rig.PassTime(absl::Minutes(10));
  const std::string pull_request = JobsNamed("pr") + "priority: 3";
  const uint64_t first = rig.Submit(pull_request);
  EXPECT_THAT(rig.Why(first), HasSubstr("this batch is next"));
  EXPECT_THAT(rig.Why(first), HasSubstr("m is busy with b1 night1"));
  EXPECT_THAT(rig.Why(nightly),
              HasSubstr("b2 goes first, as its priority is 3 against 0"));
  EXPECT_EQ(rig.lab().Why(nightly, rig.now()).waiting(0).jobs_size(), 999);
  rig.Finish("m");
  EXPECT_EQ(rig.Running("m"), "pr");

  for (int i = 0; i < 40; ++i) {
    rig.Submit(pull_request);
    rig.PassTime(absl::Seconds(30));
    rig.Finish("m");
  }
  EXPECT_GE(rig.batch(nightly).done(), 5);
  EXPECT_LE(rig.batch(nightly).done(), 8);
}

TEST(OrderTest, NoPriorityShutsOthersOutForGood) {
  LabRig rig({.ageing = absl::Seconds(1)});
  rig.Join("m");
  rig.Submit(JobsNamed("high", 5) + "priority: 2147483647");
  rig.Submit(JobsNamed("low") + "priority: -2147483648");
  rig.Finish("m");
  rig.PassTime(absl::Seconds(61));
  rig.Finish("m");
  EXPECT_EQ(rig.Running("m"), "low");
}

TEST(OrderTest, TheLighterOwnerGoesFirstEvenAfterARestart) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("heavy", 9), "heavy");
  rig.Finish("m", Took(600));
  rig.Submit(JobsNamed("light", 9), "light");
  EXPECT_THAT(rig.Why(1), HasSubstr("light has had less device time"));
  rig.Restart();
  rig.Reconnect("m");
  rig.Finish("m", Took(1));
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(rig.Running("m"), StartsWith("light"));
    rig.Finish("m", Took(250));
  }
  EXPECT_THAT(rig.Running("m"), StartsWith("heavy"));
}

TEST(OrderTest, OwnersShareMachinesThatAreFreeAtOnce) {
  LabRig rig;
  rig.Submit(JobsNamed("a", 4), "ann");
  rig.Submit(JobsNamed("b", 4), "bob");
  for (const char* name : {"m1", "m2", "m3", "m4"}) rig.Join(name);
  EXPECT_EQ(rig.batch(1).running(), 2);
  EXPECT_EQ(rig.batch(2).running(), 2);
}

TEST(OrderTest, LongJobsGoFirstAndGiveAnEstimate) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 3));
  EXPECT_FALSE(
      rig.lab().Progress(1, rig.now())->batch().has_estimated_seconds_left());
  for (const int seconds : {10, 300, 50}) rig.Finish("m", Took(seconds));
  rig.Restart();
  rig.Reconnect("m");
  rig.Submit(JobsNamed("j", 3));
  rig.PassTime(absl::Seconds(20));
  const v1::WatchResponse progress = *rig.lab().Progress(2, rig.now());
  EXPECT_DOUBLE_EQ(progress.batch().estimated_seconds_left(), 340);
  EXPECT_EQ(progress.running(0).machine(), "m");
  for (const char* name : {"j2", "j3", "j1"}) {
    EXPECT_EQ(rig.Running("m"), name);
    rig.Finish("m");
  }
}

TEST(OrderTest, ARepeatedKeyReturnsTheFirstBatch) {
  LabRig rig;
  rig.Join("m");
  const std::string spec = JobsNamed("j") + "key: 'run-7'";
  EXPECT_EQ(rig.Submit(spec), 1);
  EXPECT_EQ(rig.Submit(spec), 1);
  EXPECT_TRUE(rig.submitted.repeated());
  rig.Finish("m");
  rig.Restart();
  EXPECT_EQ(rig.Submit(spec), 1);
  EXPECT_EQ(rig.Submit(spec, "another"), 2);
}

TEST(OrderTest, SupersedingCancelsOnlyTheOwnersOlderBatch) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("old", 2) + "supersede: 'pr-1'");
  rig.Submit(JobsNamed("other") + "supersede: 'pr-1' priority: -1", "ann");
  rig.Restart();
  rig.Reconnect("m");
  rig.Submit(JobsNamed("new") + "supersede: 'pr-1'");
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_CANCELLED);
  EXPECT_EQ(rig.batch(1).reasons(0), "superseded by b3");
  EXPECT_EQ(rig.job(2).state(), v1::JOB_STATE_CANCELLED);
  EXPECT_EQ(rig.batch(2).outcome(), v1::OUTCOME_RUNNING);
  EXPECT_FALSE(rig.lab().Cancel(1, "again", rig.now()));
}

TEST(OrderTest, AFullQueueRefusesMore) {
  LabRig rig({.max_queued_jobs = 3});
  rig.Submit(JobsNamed("j", 2) + "supersede: 'g'");
  PreparedBatch more(Proto<v1::BatchSpec>(JobsNamed("k", 2)));
  EXPECT_THAT(rig.lab().Submit("ci", more, rig.now()),
              FailsWith("holds 2 jobs, and 2 more would pass its limit of 3"));
  EXPECT_EQ(rig.Submit(JobsNamed("j", 3) + "supersede: 'g'"), 2);
  EXPECT_EQ(rig.lab().ReadGauges(rig.now()).waiting_jobs, 3);
}

}  // namespace
}  // namespace samerig::state
