#include <gmock/gmock.h>

#include "common/stats/shuffle.h"
#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

// Too noisy to call unchanged at a margin of 2%.
Script Noisy() { return Times({100, 105}, {105, 100}); }

TEST(VerdictTest, HandlesTiesZeroesCountsAndCoarseTimers) {
  constexpr auto kUnchanged = v1::VERDICT_UNCHANGED;
  constexpr auto kRegressed = v1::VERDICT_REGRESSED;
  const struct {
    std::string claim;
    std::string metric;
    double base;
    double candidate;
    v1::Verdict verdict;
    size_t launches;
    std::optional<double> change;
  } cases[] = {
      {"all ties", "", 5, 5, kUnchanged, 4, 0},
      {"within the margin", "", 100, 101, kUnchanged, 8, 0.01},
      {"at the margin", "", 100, 102, kRegressed, 36, 0.02},
      {"a fifth slower", "", 100, 120, kRegressed, 24, 0.2},
      {"faster", "", 100, 80, v1::VERDICT_IMPROVED, 32, -0.2},
      {"own direction", "better: BETTER_HIGHER", 100, 80, kRegressed, 24, -0.2},
      {"own margin", "margin: 0.3", 100, 110, kUnchanged, 6, 0.1},
      {"no margin", "margin: 0", 100, 100, kUnchanged, 4, 0},
      {"exact is no shortcut", "exact: true", 100, 103, kRegressed, 36, 0.03},
      {"exact and small", "exact: true", 100, 101.9, kUnchanged, 8, 0.019},
      {"zero stays", "", 0, 0, kUnchanged, 4, {}},
      {"up from zero", "", 0, 3, kRegressed, 24, {}},
      {"down to zero", "", 3, 0, v1::VERDICT_IMPROVED, 32, -1},
      {"absolute margin", "absolute_margin: 5", 0, 2, kUnchanged, 6, {}},
      {"negative", "", -10, -5, kRegressed, 24, {}},
      {"coarse", "resolution: 5", 100, 100, v1::VERDICT_INCONCLUSIVE, 32, 0},
      {"no ratio fits", "", 1e-300, 1e300, kRegressed, 24, {}},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.claim);
    ComparisonRig rig("base {} metrics { name: 'n' " + one.metric + " }");
    rig.Run([&](FakeLaunch& launch) {
      launch.AddSample("job", "n", launch.base ? one.base : one.candidate,
                       "count");
    });
    const v1::Result result = rig.Result("n");
    EXPECT_EQ(result.verdict(), one.verdict);
    EXPECT_EQ(rig.launches, one.launches);
    EXPECT_EQ(result.has_change(), one.change.has_value());
    EXPECT_NEAR(result.change(), one.change.value_or(0), 1e-9);
    EXPECT_EQ(rig.ExitCode(), one.verdict == kRegressed ? 1 : 0);
  }
}

TEST(VerdictTest, APassSaysWhatItRuledOut) {
  ComparisonRig rig;
  rig.Run(Times({100}, {100}));
  EXPECT_NEAR(rig.Result().ruled_out(), 0.03664, 1e-5);
  EXPECT_EQ(rig.Result().require(), 0.2);
  EXPECT_EQ(rig.outcome.method().version(), 2);
  EXPECT_EQ(rig.Result("wall_time").verdict(), v1::VERDICT_MEASURED);
  EXPECT_TRUE(rig.Result("wall_time").has_low());

  rig.job.set_require(0.025);
  rig.Run(Times({100}, {100}));
  EXPECT_EQ(rig.launches, 6);
  EXPECT_LE(rig.Result().ruled_out(), 0.025);
}

TEST(VerdictTest, AnAbsoluteMarginRulesOutOnlyWhatItTrulyDoes) {
  ComparisonRig rig("base {} metrics { name: 'time' absolute_margin: 5 }");
  rig.Run(Times({1}, {2}));
  EXPECT_EQ(rig.ExitCode(), 0);
  EXPECT_GT(rig.Result().ruled_out(), rig.Result().change());
  EXPECT_LT(rig.Result().ruled_out(), rig.Result().require());
}

TEST(VerdictTest, ACandidateThatIsFarFasterPassesWhateverTheCap) {
  ComparisonRig rig("base {} max_blocks: 1");
  rig.Run(Times({100}, {10}));
  EXPECT_EQ(rig.ExitCode(), 0);
  EXPECT_EQ(rig.Result().ruled_out(), 0);
  EXPECT_LE(rig.launches, 20);
}

TEST(VerdictTest, NoiseThatRulesOutAFifthPassesUnlessStrict) {
  ComparisonRig rig;
  rig.Run(Noisy());
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(rig.ExitCode(), 0);
  EXPECT_EQ(rig.ExitCode(/*strict=*/true), 4);
}

TEST(VerdictTest, KeepsAnEarlyVerdictWhileOtherMetricsRunOn) {
  ComparisonRig rig;
  rig.Run([](FakeLaunch& launch) {
    Noisy()(launch);
    launch.AddSample("job", "quiet", launch.base || launch.turn < 4 ? 1 : 2);
  });
  EXPECT_EQ(rig.launches, 32);
  EXPECT_EQ(rig.outcome.method().gating_metrics(), 2);
  EXPECT_EQ(rig.Result("quiet").verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(rig.Result("quiet").candidate().values_size(), 1);
  EXPECT_EQ(rig.Result("wall_time").candidate().values_size(), 15);
}

TEST(VerdictTest, FindsTheOneSlowMetricAmongTwoHundred) {
  ComparisonRig rig;
  stats::Random random(7);
  std::lognormal_distribution<> noise(0, 0.01);
  rig.Run([&](FakeLaunch& launch) {
    launch.Time(noise(random) * (launch.base ? 1 : 1.15));
    for (int i = 0; i < 200; ++i)
      launch.AddSample("same" + std::to_string(i), "time", noise(random));
  });
  for (const v1::Result& result : rig.outcome.results()) {
    EXPECT_EQ(result.verdict() == v1::VERDICT_REGRESSED,
              result.benchmark() == "job" && result.metric() == "time");
  }
}

TEST(VerdictTest, TwoBlocksAreNoExcuseInASuiteOfFiveHundred) {
  ComparisonRig rig("base {} max_blocks: 2");
  rig.alpha = JobAlpha(500);
  for (const int attempt : {1, 2}) {
    rig.assignment.mutable_id()->set_attempt(attempt);
    rig.Run(Times({100}, {200}));
    EXPECT_EQ(rig.ExitCode(), 1);
  }
}

TEST(VerdictTest, CheapLaunchesCatchACandidateThatIsOftenSlow) {
  ComparisonRig rig;
  rig.launch_seconds = 0.01;
  rig.alpha = JobAlpha(1);
  stats::Random random(1);
  int passed = 0;
  for (rig.seed = 0; rig.seed < 200; ++rig.seed) {
    rig.Run([&](auto& l) { l.Time(!l.base && random() % 2 == 0 ? 20 : 10); });
    passed += rig.ExitCode() == 0 ? 1 : 0;
  }
  EXPECT_LT(passed, 4);
  rig.Run(Times({10}, {10}));
  EXPECT_EQ(rig.launches, 16);
}

TEST(VerdictTest, ShowsATailThatOnlyOneSideHas) {
  ComparisonRig rig;
  rig.launch_seconds = 0.01;
  for (const Script& script :
       {Times({100}, {100, 200}), Times({100}, {100, 100, 100, 200})}) {
    rig.Run(script);
    EXPECT_THAT(rig.Result().warnings(),
                Contains(HasSubstr("of the candidate's")));
  }
  rig.Run(Times({100, 100, 200, 100}, {100, 100, 100, 200}));
  EXPECT_EQ(rig.Result().warnings_size(), 0);
}

// How many of 200 seeds raise an alarm at a bound of 10%: 20, give or take 4.
int Alarms(ComparisonRig& rig, const std::function<void()>& run) {
  rig.alpha = 0.1;
  int alarms = 0;
  for (rig.seed = 0; rig.seed < 200; ++rig.seed) {
    run();
    alarms += rig.ExitCode() == 1 ? 1 : 0;
  }
  return alarms;
}

TEST(BoundTest, HoldsWhateverTheNoise) {
  const std::function<double(size_t)> noises[] = {
      [](size_t i) { return std::pow(1.05, i); },
      [](size_t i) { return i % 2 == 0 ? 1.0 : 1.5; },
      [](size_t i) { return i % 8 < 3 ? 1.0 + 0.01 * (i % 3) : 2.0; },
  };
  for (const auto& noise : noises) {
    ComparisonRig rig("base {} max_blocks: 4");
    EXPECT_LE(
        Alarms(rig,
               [&] { rig.Run([&](auto& l) { l.Time(noise(rig.launches)); }); }),
        24);
  }
}

TEST(BoundTest, HoldsForAnExactMetricThatVaries) {
  ComparisonRig rig(
      "base {} metrics { name: 'time' exact: true margin: 0.005 }");
  rig.alpha = JobAlpha(500);
  stats::Random random(1);
  for (rig.seed = 0; rig.seed < 500; ++rig.seed) {
    rig.Run([&](auto& l) { l.Time(random() % 2 == 0 ? 100 : 101); });
    ASSERT_EQ(rig.ExitCode(), 0) << rig.seed;
  }
}

TEST(BoundTest, OneTickIsNeverFlagged) {
  for (const char* better : {"BETTER_LOWER", "BETTER_HIGHER"}) {
    ComparisonRig rig(
        absl::StrCat("base {} max_blocks: 10 metrics { name: 'time' margin: "
                     "0.005 resolution: 1 better: ",
                     better, " }"));
    for (const Script& script :
         {Times({100}, {101}), Times({101}, {100}), Times({2}, {1}),
          Times({0, 1, 1}, {1, 2, 2})}) {
      rig.Run(script);
      EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_INCONCLUSIVE);
    }
  }
}

TEST(BoundTest, ARetryGoesOnFromWhatWasStaked) {
  ComparisonRig rig;
  rig.assignment.mutable_id()->set_attempt(2);
  rig.Run(Times({100}, {120}));
  const size_t from_nothing = rig.launches;
  rig.bookkeeping.Clear();
  rig.most_blocks = 6;
  rig.Run(Times({120}, {100}));
  *rig.assignment.mutable_evidence() = rig.bookkeeping.evidence();
  rig.most_blocks = SIZE_MAX;
  rig.Run(Times({100}, {120}));
  EXPECT_EQ(from_nothing, 32);
  EXPECT_GT(rig.launches, from_nothing + 8);
  EXPECT_EQ(rig.ExitCode(), 1);
}

TEST(DigitsTest, ATimeRulesOutNothingFinerThanItsLastDigit) {
  const auto printed = [](double base, double candidate, double digit) {
    return [=](FakeLaunch& launch) {
      launch.AddSample("job", "rate", launch.base ? base : candidate, "ops/s",
                       v1::BETTER_HIGHER);
      launch.samples[0].set_last_digit(digit);
    };
  };
  ComparisonRig rig;
  rig.Run(printed(2, 2, 1));
  EXPECT_EQ(rig.ExitCode(), 4);
  EXPECT_THAT(rig.Result("rate").reason(), HasSubstr("print more digits"));
  EXPECT_EQ(rig.launches, 32);
  rig.Run(printed(2, 1, 1));
  EXPECT_EQ(rig.ExitCode(), 1);
  rig.Run(printed(2, 2, 0.1));
  EXPECT_EQ(rig.ExitCode(), 0);
  EXPECT_GT(rig.Result("rate").ruled_out(), 0.05);
}

// Each side draws a speed whenever it starts from nothing, and keeps it.
Script Autotuned(uint64_t seed, double factor = 1) {
  return [=](FakeLaunch& launch) {
    stats::Random draw(seed * 1000 + launch.refreshes * 2 +
                       (launch.base ? 1 : 0));
    launch.Time((draw() % 2 == 0 ? 10 : 15) * (launch.base ? 1 : factor));
    launch.seen.set_left_state(true);
  };
}

TEST(StateTest, AKeptRandomChoiceIsNotFlaggedAgainstItself) {
  ComparisonRig rig;
  rig.alpha = JobAlpha(24);
  int fresh = 0;
  for (rig.seed = 0; rig.seed < 24; ++rig.seed) {
    rig.Run(Autotuned(rig.seed));
    EXPECT_EQ(rig.ExitCode(), 0) << rig.seed;
    EXPECT_NE(rig.Result().verdict(), v1::VERDICT_IMPROVED);
    // Only a result that looked changed pays for fresh pairs.
    EXPECT_EQ(rig.launches > 4, rig.Result().fresh());
    fresh += rig.Result().fresh() ? 1 : 0;
  }
  EXPECT_GT(fresh, 6);
}

TEST(StateTest, FreshPairsStillFindASlowdown) {
  ComparisonRig rig;
  rig.Run(Autotuned(1, 2));
  EXPECT_EQ(rig.ExitCode(), 1);
  EXPECT_TRUE(rig.Result().fresh());
  // Of the stale pairs, only the second speaks to the groups.
  EXPECT_THAT(rig.emitted[1].stakes(), SizeIs(1));
  EXPECT_THAT(rig.emitted[2].stakes(), SizeIs(0));
  EXPECT_EQ(rig.emitted[3].kind(), v1::Block::KIND_WARMUP);
  EXPECT_THAT(rig.emitted[4].stakes(), SizeIs(2));
}

TEST(VariantsTest, TheBaseRunsOnceARoundAndEachVariantStopsAtItsVerdict) {
  ComparisonRig rig(
      "base {} candidate { variant: 'same' } other_candidates { variant: "
      "'slow' } "
      "other_candidates { variant: 'broken' }");
  rig.Run([](FakeLaunch& launch) {
    launch.Time(launch.variant == "slow" ? 2 : 1);
    launch.crashes = launch.variant == "broken";
  });
  std::map<std::string, v1::Verdict> verdicts;
  for (const v1::Result& result : rig.outcome.results()) {
    if (result.gates()) verdicts[result.variant()] = result.verdict();
  }
  EXPECT_THAT(verdicts, ElementsAre(std::pair("same", v1::VERDICT_UNCHANGED),
                                    std::pair("slow", v1::VERDICT_REGRESSED)));
  ASSERT_EQ(rig.outcome.failures_size(), 1);
  EXPECT_EQ(rig.outcome.failures(0).variant(), "broken");
  EXPECT_THAT(rig.blocks[1], testing::UnorderedElementsAre('A', 'B', 'C'));
  EXPECT_THAT(rig.blocks.back(), testing::UnorderedElementsAre('A', 'C'));
  // Three variants take a third of the share each: two more pairs than one.
  EXPECT_EQ(rig.blocks.size(), 1 + 18);
}

}  // namespace
}  // namespace samerig::judge
