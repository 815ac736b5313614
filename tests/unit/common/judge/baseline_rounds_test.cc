#include "common/judge/baseline_rounds.h"

#include "common/judge/regressions.h"
#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// By label. A build with no rows crashes.
using Rows = std::map<std::string, double>;

// A job that is held to baselines, and whose builds print fixed rows.
struct HeldJob {
  HeldJob() {
    rig.builds.emplace_back().set_tree("previous");
    assignment.mutable_job()->CopyFrom(rig.job);
  }

  void Hold(const std::string& label, const std::string& tree, double level) {
    rig.builds.emplace_back().set_tree(tree);
    rig.AddHistory(std::vector<double>(20, level));
    rig.baselines.back().set_benchmark(label);
    rig.baselines.back().set_build(rig.builds.size());
  }

  void Run() {
    BaselineRounds rounds(assignment);
    double elapsed = 0;
    bases.clear();
    while (const v1::Assignment* pass = rounds.Next(elapsed)) {
      rig.assignment = *pass;
      rig.job = pass->job();
      const std::string base = rig.job.base().build().tree();
      if (!base.empty()) bases.push_back(base);
      v1::AttemptOutcome part = rig.Run([&](FakeLaunch& launch) {
        const Rows& rows = builds[launch.base ? base : "candidate"];
        launch.crashes = rows.empty();
        for (const auto& [label, value] : rows)
          launch.AddSample(label, "time", value);
      });
      part.set_launches(rounds.launches() + rig.launches);
      elapsed += rig.elapsed;
      rounds.Add(std::move(part));
    }
    rig.outcome = rounds.Finish();
  }

  v1::Result Of(const std::string& label) const {
    return rig.Result("time", label);
  }

  ComparisonRig rig{"against: 'main' warmup: 1"};
  v1::Assignment assignment;
  std::map<std::string, Rows> builds;
  // Those that ran, in turn.
  std::vector<std::string> bases;
};

TEST(BaselineRoundsTest, AQuietNightLaunchesNoBaseline) {
  HeldJob job;
  job.Hold("a", "old", 100);
  job.Hold("b", "newer", 50);
  job.builds["candidate"] = {{"a", 100}, {"b", 50}};
  job.Run();
  EXPECT_THAT(job.bases, IsEmpty());
  EXPECT_EQ(job.rig.outcome.launches(), 2);
  EXPECT_TRUE(job.Of("a").screened());
  EXPECT_EQ(job.rig.ExitCode(), 0);
}

TEST(BaselineRoundsTest, EachResultMeetsItsOwnBaseline) {
  HeldJob job;
  job.Hold("a", "old", 100);
  job.Hold("b", "newer", 50);
  job.Hold("c", "unneeded", 7);
  job.builds = {{"old", {{"a", 100}, {"b", 100}, {"c", 1}, {"gone", 1}}},
                {"newer", {{"a", 130}, {"b", 50}, {"c", 1}}},
                {"candidate", {{"a", 130}, {"b", 60}, {"c", 7}}}};
  job.Run();
  EXPECT_THAT(job.bases, ElementsAre("old", "newer"));
  EXPECT_NEAR(job.Of("a").change(), 0.3, 1e-9);
  EXPECT_NEAR(job.Of("b").change(), 0.2, 1e-9);
  EXPECT_EQ(job.Of("b").verdict(), v1::VERDICT_REGRESSED);
  EXPECT_EQ(job.rig.outcome.baselines(job.Of("b").baseline() - 1).tree(),
            "newer");
  EXPECT_TRUE(job.Of("c").screened());
  EXPECT_THAT(job.rig.outcome.failures(), IsEmpty());
}

TEST(BaselineRoundsTest, ThePreviousBuildStandsInForABaselineThatCannotRun) {
  for (const Rows& old : {Rows(), Rows{{"other", 1}}}) {
    HeldJob job;
    job.Hold("a", "old", 100);
    job.builds = {
        {"old", old}, {"previous", {{"a", 100}}}, {"candidate", {{"a", 130}}}};
    job.Run();
    EXPECT_THAT(job.bases, ElementsAre("old", "previous"));
    EXPECT_EQ(job.Of("a").verdict(), v1::VERDICT_REGRESSED);
    EXPECT_EQ(job.Of("a").baseline(), kFallbackBaseline);
    EXPECT_THAT(job.rig.outcome.failures(), IsEmpty());
  }
}

TEST(BaselineRoundsTest, ALaterTurnRunsThePairsThatAGrantLeft) {
  HeldJob job;
  job.Hold("a", "old", 100);
  job.builds = {{"old", {{"a", 100}}}, {"candidate", {{"a", 130}}}};
  job.assignment.set_grant_seconds(2);
  job.Run();
  EXPECT_TRUE(job.rig.outcome.wants_time());
  EXPECT_EQ(job.rig.ExitCode(), 4);
  *job.assignment.mutable_last_turn() = job.rig.outcome;
  job.assignment.set_grant_seconds(100);
  job.Run();
  EXPECT_EQ(job.Of("a").verdict(), v1::VERDICT_REGRESSED);
  EXPECT_FALSE(job.rig.outcome.wants_time());
}

}  // namespace
}  // namespace samerig::judge
