// How a pool grows, shrinks and backs off.
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Phase = schedule::Allocation::Phase;

struct PoolRig : LabRig {
  PoolRig()
      : LabRig({.unavailable_wait = absl::Minutes(2),
                .pools = {{.name = "p",
                           .labels = {{"gpu.vendor", "nvidia"}},
                           .gpus = 1,
                           .max_nodes = 2,
                           .time_limit = absl::Minutes(10),
                           .back_off = absl::Seconds(10)}}}) {}

  // As the driver does, with a cluster that queues or refuses each request.
  schedule::PoolOrders Review(const absl::Status& answer = absl::OkStatus()) {
    schedule::PoolOrders orders = lab().ReviewPool("p", cluster, now());
    for (int i = 0; i < orders.requests && answer.ok(); ++i) {
      cluster.push_back(
          {absl::StrCat(cluster.size()), Phase::kPending, "Resources"});
      lab().PoolRequested("p", cluster.back().id, now());
    }
    if (orders.requests > 0 && !answer.ok()) {
      lab().PoolRequested("p", answer, now());
    }
    Settle();
    return orders;
  }

  void Grant(int id, const std::string& info = Gpu("g")) {
    cluster[id].phase = Phase::kRunning;
    Join(absl::StrCat("p-", id), info,
         absl::StrCat("hello { pool: 'p' allocation: '", id, "' }"));
  }

  std::vector<schedule::Allocation> cluster;
};

TEST(PoolTest, AsksForNodesUpToItsCapWhileMatchingJobsWait) {
  PoolRig rig;
  EXPECT_EQ(rig.Review().requests, 0);
  rig.Submit(JobsNamed("other", 1, "needs { key: 'rack' any_of: '1' }"));
  EXPECT_EQ(rig.submitted.batch().unschedulable(), 1);
  EXPECT_FALSE(rig.lab().PoolNeedsReview("p"));

  rig.Submit(JobsNamed("j", 5, kNeedsGpu));
  EXPECT_TRUE(rig.submitted.warnings().empty());
  EXPECT_EQ(rig.Review().requests, 2);
  rig.PassTime(absl::Minutes(5));
  EXPECT_EQ(rig.Review().requests, 0);
  EXPECT_THAT(rig.Why(2),
              HasSubstr("pool p has 0 of at most 2 nodes, and waits "
                        "for 2 more (Resources)"));
  rig.Grant(0);
  for (int i = 0; i < 5; ++i) rig.Finish("p-0");
  EXPECT_THAT(rig.Review().cancel, ElementsAre("1"));

  rig.Report("p-0", "leaving: true");
  rig.Kill("p-0");
  rig.PassTime(absl::Seconds(1));
  EXPECT_TRUE(rig.store.machines.empty());
  rig.cluster = {{"0", Phase::kCompleted}, {"1", Phase::kAborted}};
  EXPECT_THAT(rig.Review().ended, ElementsAre("0", "1"));
  EXPECT_FALSE(rig.lab().PoolNeedsReview("p"));
}

TEST(PoolTest, ARefusalBacksOffAndInTheEndFailsTheJobs) {
  PoolRig rig;
  rig.Submit(JobsNamed("j", 2, kNeedsGpu));
  std::vector<int> asked_at;
  for (int second = 0; second <= 70; ++second) {
    if (rig.Review(absl::UnknownError("no such partition")).requests > 0) {
      asked_at.push_back(second);
    }
    rig.PassTime(absl::Seconds(1));
  }
  EXPECT_THAT(asked_at, ElementsAre(0, 10, 30, 70));
  EXPECT_THAT(rig.Why(1), HasSubstr("refused: no such partition; it backs off, "
                                    "and asks again in 1m 19s"));
  rig.PassTime(absl::Minutes(2));
  EXPECT_THAT(rig.job(1).outcome().failures(0).detail(),
              HasSubstr("no such partition"));
}

TEST(PoolTest, APreemptedAllocationsJobIsRetriedAfterTheBackOff) {
  PoolRig rig;
  rig.Submit(JobsNamed("j", 1, kNeedsGpu));
  rig.Review();
  rig.Grant(0);
  rig.cluster[0] = {"0", Phase::kAborted, "PREEMPTED"};
  rig.Review();
  EXPECT_TRUE(rig.store.machines.empty());
  EXPECT_THAT(rig.Why(1), HasSubstr("allocation 0 was cut short (PREEMPTED)"));
  EXPECT_EQ(rig.Review().requests, 0);
  rig.PassTime(absl::Seconds(10));
  EXPECT_EQ(rig.Review().requests, 1);
  rig.Grant(1);
  EXPECT_EQ(rig.job(1).attempt(), 2);
}

TEST(PoolTest, ANodeThatNeverJoinsOrCannotHelpCountsAsAFailure) {
  PoolRig rig;
  rig.Submit(JobsNamed("j", 1, kNeedsGpu));
  rig.Review();
  rig.cluster[0].phase = Phase::kRunning;
  rig.Review();
  rig.PassTime(schedule::kPoolStartTimeout);
  EXPECT_THAT(rig.Review().cancel, ElementsAre("0"));
  EXPECT_THAT(rig.Why(1), HasSubstr("did not join within 5m"));

  rig.cluster[0].phase = Phase::kAborted;
  rig.PassTime(absl::Seconds(10));
  rig.Review();
  rig.Grant(1, "");
  rig.Review();
  rig.cluster[1].phase = Phase::kCompleted;
  rig.Review();
  EXPECT_THAT(rig.Why(1), HasSubstr("check the pool's labels"));
}

TEST(PoolTest, ARestartedCoordinatorAdoptsItsAllocations) {
  PoolRig rig;
  rig.Submit(JobsNamed("j", 3, kNeedsGpu));
  rig.Review();
  rig.Restart();
  EXPECT_EQ(rig.Review().requests, 0);
}

TEST(PoolTest, AJobLongerThanTheTimeLimitIsNotThePools) {
  PoolRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j"));
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 900"));
  EXPECT_OK(rig.lab().Remove("m", rig.now()));
  rig.Submit(JobsNamed("j"));
  EXPECT_EQ(rig.Review().requests, 0);
  EXPECT_THAT(rig.Why(2),
              HasSubstr("pool p has a time limit that is too short"));
}

}  // namespace
}  // namespace samerig::state
