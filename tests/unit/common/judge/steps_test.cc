#include <gmock/gmock.h>

#include "common/judge/attempt_time.h"
#include "common/stats/shuffle.h"
#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

Script Wild() { return Times({1, 100, 30}, {100, 2, 9, 50}); }

TEST(StepsTest, ACoinOrdersEachPair) {
  ComparisonRig rig;
  rig.Run(Wild());
  const auto base_first = std::ranges::count(rig.blocks, "AB");
  EXPECT_EQ(base_first + std::ranges::count(rig.blocks, "BA"), 200);
  EXPECT_NEAR(base_first, 100, 20);
  EXPECT_EQ(rig.ExitCode(), 4);
}

TEST(StepsTest, TheLastWarmUpIsTheFirstPairAndGivesNoValue) {
  ComparisonRig rig("base {} warmup: 3");
  rig.Run([](FakeLaunch& launch) { launch.Time(launch.turn < 3 ? 900 : 1); });
  EXPECT_EQ(rig.launches, 8);
  EXPECT_EQ(rig.Result().pairs(), 2);
  EXPECT_THAT(rig.Result().base().values(), ElementsAre(1));
}

TEST(StepsTest, OneSideIsOnlyMeasuredInBlocksOfSixteen) {
  ComparisonRig rig("warmup: 1 launches: 35");
  rig.Run(Times({}, {9, 1, 3, 2}));
  EXPECT_THAT(rig.blocks, ElementsAre("B", SizeIs(16), SizeIs(16), "BBB"));
  EXPECT_EQ(rig.Result().candidate().values_size(), 35);
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_MEASURED);
  EXPECT_FALSE(rig.Result().has_change());
  EXPECT_EQ(rig.ExitCode(), 0);
}

TEST(StepsTest, AShuffledBlockEndsOnceItCanConfirmNothing) {
  ComparisonRig rig;
  rig.Run([](auto& l) { l.Time(!l.base && l.turn < 2 ? 110 : 100); });
  const auto shuffled = std::ranges::count(
      rig.emitted, v1::Block::KIND_SHUFFLED, &v1::Block::kind);
  EXPECT_GE(shuffled, 1);
  EXPECT_LE(shuffled, 3);
  EXPECT_EQ(rig.ExitCode(), 0);
}

TEST(StepsTest, TheTimeLeftComesFromTheLaunches) {
  ComparisonRig rig;
  rig.alpha = JobAlpha(1);
  rig.launch_seconds = 7;
  rig.Run(Times({100}, {200}));
  EXPECT_NEAR(rig.emitted[4].seconds_left(), rig.elapsed - 5 * 14, 3 * 14);
  EXPECT_EQ(rig.emitted.back().seconds_left(), 0);
}

TEST(DisturbedTest, APairIsRepeatedAndNotCounted) {
  ComparisonRig rig;
  rig.disturbed = [](size_t block) { return block >= 1 && block <= 10; };
  rig.Run([&](auto& l) {
    l.Time(!l.base && rig.disturbed(rig.blocks.size() - 1) ? 5 : 1);
  });
  EXPECT_EQ(rig.outcome.disturbed_blocks(), 10);
  EXPECT_EQ(rig.Result().pairs(), 2);
  EXPECT_EQ(rig.ExitCode(), 0);
  // The waits double from a tenth of a second.
  EXPECT_NEAR(rig.elapsed - 24, 51.1, 1e-6);
}

TEST(DisturbedTest, RepeatsAreBoundedAndTheResultSaysWhy) {
  for (const char* job : {"base {}", "warmup: 1", "against: 'main' base {}"}) {
    ComparisonRig rig(job);
    rig.disturbed = [](size_t) { return true; };
    rig.Run(Times({1}, {1}));
    EXPECT_EQ(rig.outcome.disturbed_blocks(), kMaxDisturbedBlocks) << job;
    EXPECT_EQ(rig.ExitCode(), 4) << job;
    EXPECT_THAT(rig.Result().reason(), HasSubstr("thermal throttling"));
  }
}

TEST(DisturbedTest, WaitsStayInsideTheJobsTimeLimits) {
  for (const char* limit : {"timeout_seconds: 5", "budget_seconds: 5"}) {
    ComparisonRig rig(absl::StrCat("base {} ", limit));
    rig.launch_seconds = 0.001;
    rig.disturbed = [](size_t) { return true; };
    rig.Run(Times({1}, {1}));
    EXPECT_NEAR(rig.elapsed, 5, 0.1);
    EXPECT_EQ(rig.ExitCode(), 4);
  }
}

TEST(BudgetTest, IsOverrunByOnePairAtMost) {
  for (const char* job :
       {"base {}", "base {} warmup: 50", "launches: 1000 warmup: 1",
        "base {} against: 'main' warmup: 1", "base {} service {}"}) {
    for (const double budget : {0.5, 2.5, 7.0, 20.0}) {
      ComparisonRig rig(job);
      rig.job.set_budget_seconds(budget);
      rig.Run(Wild());
      EXPECT_LE(rig.elapsed, budget + 2) << job << " " << budget;
      EXPECT_GE(rig.elapsed, budget - 4) << job << " " << budget;
      EXPECT_EQ(rig.ExitCode(), rig.job.has_base() ? 4 : 0)
          << job << " " << budget;
      EXPECT_FALSE(rig.outcome.wants_time());
    }
  }
}

TEST(BudgetTest, WhatItLeavesOpenSaysWhatWouldDecideIt) {
  ComparisonRig rig("base {} budget_seconds: 10");
  rig.Run(Times({100}, {130}));
  EXPECT_LE(rig.elapsed, 10);
  EXPECT_EQ(rig.ExitCode(), 4);
  EXPECT_THAT(rig.Result().reason(),
              AllOf(HasSubstr("20% is not ruled out"),
                    HasSubstr("pairs would decide it, so raise `budget`")));
}

TEST(BudgetTest, OneTooSmallForAValueIsNamedAsTheCause) {
  ComparisonRig rig("base {} budget_seconds: 1");
  rig.Run([](FakeLaunch& launch) {
    launch.Time(100);
    launch.samples[0].set_last_digit(0.01);
  });
  EXPECT_THAT(rig.Result().reason(), HasSubstr("raise `budget`"));
}

TEST(BudgetTest, HoldsWhenTheBaseFails) {
  for (const double budget : {0.5, 2.5, 4.5}) {
    ComparisonRig rig("base {} warmup: 1");
    rig.job.set_budget_seconds(budget);
    rig.Run([](auto& l) { l.crashes = l.base; });
    EXPECT_LE(rig.elapsed, budget + 2);
    EXPECT_EQ(rig.ExitCode(), 3);
  }
}

TEST(BudgetTest, ASecondTurnGoesOnFromTheFirst) {
  const Script script = [](FakeLaunch& launch) {
    launch.Time(launch.base ? 100 : 103);
    launch.AddSample("job", "quiet", 1);
  };
  ComparisonRig rig;
  rig.Run(script);
  const uint32_t pairs = rig.Result().pairs();

  rig.bookkeeping.Clear();
  rig.assignment.set_grant_seconds(20);
  rig.Run(script);
  ASSERT_TRUE(rig.outcome.wants_time());
  EXPECT_EQ(rig.Result().pairs(), 10);

  *rig.assignment.mutable_last_turn() = rig.outcome;
  *rig.assignment.mutable_evidence() = rig.bookkeeping.evidence();
  rig.assignment.mutable_id()->set_attempt(2);
  rig.Run(script);
  EXPECT_FALSE(rig.outcome.wants_time());
  EXPECT_EQ(rig.ExitCode(), 1);
  EXPECT_EQ(rig.Result().pairs(), pairs);
  EXPECT_EQ(rig.launches, 2 * (pairs - 10 + 1));
  EXPECT_EQ(rig.Result("quiet").pairs(), 2);
}

}  // namespace
}  // namespace samerig::judge
