// What the Lab forgets, and how it keeps a large batch from holding up others.
#include <absl/strings/str_cat.h>

#include "coordinator/service/state/jobs.h"
#include "coordinator/service/state/recent_map.h"
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

TEST(BoundsTest, OnlyTheNewestEntriesAreKept) {
  RecentMap<int> recent({.age = absl::Seconds(10), .count = 2});
  recent.Put("a", 1, absl::Seconds(0));
  recent.Put("b", 2, absl::Seconds(1));
  recent.Put("a", 3, absl::Seconds(2));
  recent.Put("c", 4, absl::Seconds(3));
  EXPECT_EQ(recent.Find("a"), 3);
  EXPECT_EQ(recent.Find("b"), std::nullopt);
  recent.ForgetOld(absl::Seconds(12));
  EXPECT_EQ(recent.Find("a"), std::nullopt);
  EXPECT_EQ(recent.Find("c"), 4);
}

TEST(BoundsTest, AKeyIsForgottenThirtyDaysAfterItsBatchEnded) {
  for (const bool restart : {false, true}) {
    LabRig rig({.unschedulable_wait = absl::InfiniteDuration()});
    const std::string spec = JobsNamed("j") + "key: 'run-7'";
    const auto submit_after = [&](int days) {
      rig.JumpAndTick(absl::Hours(24 * days));
      if (restart) rig.Restart();
      return rig.Submit(spec);
    };
    EXPECT_EQ(submit_after(0), 1);
    EXPECT_EQ(submit_after(40), 1);
    rig.lab().Cancel(1, "no longer wanted", rig.now());
    EXPECT_EQ(submit_after(29), 1);
    EXPECT_EQ(submit_after(1), 2);
    EXPECT_EQ(submit_after(1), 2);
  }
}

TEST(BoundsTest, AnIdleOwnerIsForgotten) {
  schedule::FairShare shares(absl::Hours(1));
  shares.Charge("idle", 60, absl::Hours(0));
  shares.Charge("running", 60, absl::Hours(0));
  shares.Advance("running", 5);
  shares.ForgetIdle(absl::Hours(48));
  EXPECT_EQ(shares.Spent("idle", absl::Hours(0)), 0);
  EXPECT_EQ(shares.Weight("running", absl::Hours(0)), 65);
}

TEST(BoundsTest, ACancelWritesOnlyTheJobsThatHaveRun) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 50));
  rig.lab().Cancel(1, "no longer wanted", rig.now());
  EXPECT_THAT(rig.lab().TakeEffects().changes.jobs, SizeIs(1));
  EXPECT_EQ(rig.lab().ReadGauges(rig.now()).waiting_jobs, 0);
}

TEST(BoundsTest, ManyStrandedJobsFailInParts) {
  LabRig rig;
  rig.Submit(JobsNamed("j", 2 * kMostEndedAtOnce + 1));
  rig.JumpAndTick(absl::Seconds(1));
  rig.JumpAndTick(absl::Minutes(2));
  EXPECT_EQ(rig.batch(1).done(), kMostEndedAtOnce);
  rig.JumpAndTick(rig.lab().NextDeadline() - rig.now().steady);
  EXPECT_LT(rig.lab().NextDeadline() - rig.now().steady, absl::Seconds(0.1));
  rig.JumpAndTick(rig.lab().NextDeadline() - rig.now().steady);
  EXPECT_EQ(rig.batch(1).failed(), 2 * kMostEndedAtOnce + 1);
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_FAILED);
}

TEST(BoundsTest, ManyJobsThatTheBudgetCannotHelpEndInParts) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", kMostEndedAtOnce + 1, "base {}") +
             "budget_seconds: 1");
  for (size_t job = 0; job <= kMostEndedAtOnce; ++job) {
    rig.Finish("m", "seconds: 1 launches: 2 wants_time: true");
  }
  EXPECT_EQ(rig.batch(1).done(), kMostEndedAtOnce);
  rig.PassTime(absl::Seconds(1));
  EXPECT_EQ(rig.batch(1).done(), kMostEndedAtOnce + 1);
  EXPECT_NE(rig.batch(1).outcome(), v1::OUTCOME_RUNNING);
}

TEST(BoundsTest, AHeartbeatIsAnsweredEarlyOnlyWithWhatHasLeftBefore) {
  LabRig rig;
  rig.Join("m");
  LabRig::Agent& agent = rig.agents.at("m");
  const auto beat = [&](size_t unsent) {
    v1::SessionRequest request;
    request.set_sequence(++agent.sequence);
    rig.lab().Receive(agent.session, request, rig.now());
    return rig.lab().TakeRepeatedAnswers(unsent);
  };
  rig.Submit(JobsNamed("elsewhere", 1, kNeedsGpu));
  EXPECT_THAT(beat(1), SizeIs(1));
  EXPECT_THAT(rig.lab().TakeEffects().messages, IsEmpty());

  PreparedBatch batch(Proto<v1::BatchSpec>(JobsNamed("here")));
  ASSERT_OK(rig.lab().Submit("ci", batch, rig.now()));
  EXPECT_THAT(beat(0), IsEmpty());
  EXPECT_THAT(rig.lab().TakeEffects().messages, SizeIs(1));
  EXPECT_THAT(beat(1), IsEmpty());
  EXPECT_THAT(rig.lab().TakeRepeatedAnswers(0), SizeIs(1));
}

}  // namespace
}  // namespace samerig::state
