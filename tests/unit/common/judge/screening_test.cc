#include "common/stats/screening.h"

#include <cmath>

#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<double> Flat(size_t runs = stats::kHistoryRuns) {
  return std::vector<double>(runs, 100);
}

// Steps of 4% between runs, so that the limit is 8%.
std::vector<double> Jumpy() {
  std::vector<double> history = Flat();
  for (size_t i = 0; i < history.size(); i += 2) history[i] = 104;
  return history;
}

TEST(StepRuleTest, UsesTheMarginOrTwiceTheThirdLargestStep) {
  std::vector<double> spike = Flat();
  spike[3] = 500;
  std::vector<double> moved = Flat(40);
  std::fill(moved.end() - 10, moved.end(), 150);
  const struct {
    std::string claim;
    std::vector<double> history;
    double value;
    bool flagged;
  } cases[] = {
      {"within the margin", Flat(), 101.9, false},
      {"past the margin", Flat(), 102.1, true},
      {"either way", Flat(), 97, true},
      {"within the noise", Jumpy(), 107, false},
      {"past the noise", Jumpy(), 109, true},
      {"one spike is not noise", spike, 103, true},
      {"the level does not follow a step", moved, 150, true},
      {"one run", {100}, 103, true},
      {"zeroes", {0, 0, 0, 0, 0}, 0, false},
      {"up from zero", {0, 0, 0, 0, 0}, 1, true},
  };
  for (const auto& [claim, history, value, flagged] : cases) {
    EXPECT_EQ(
        stats::ScreenValue(history, std::ranges::min(history), value, 0.02)
            .flagged(),
        flagged)
        << claim;
  }
}

TEST(ScreeningTest, AClearCandidateNeverLaunchesTheBase) {
  ComparisonRig rig("base {} against: 'main' warmup: 1");
  rig.AddHistory(std::vector<double>(stats::kHistoryRuns, 0.1), "s");
  rig.Run(Times({100}, {100.5}));
  EXPECT_THAT(rig.blocks, ElementsAre("B", "B"));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_TRUE(rig.Result().screened());
  EXPECT_NEAR(rig.Result().change(), 0.005, 1e-9);
  EXPECT_FALSE(rig.Result().has_low());
  EXPECT_EQ(rig.Result().warnings_size(), 0);
}

TEST(ScreeningTest, OnlyWhatItsOwnBaseGaveClearsAValue) {
  ComparisonRig rig("base {} against: 'main'");
  rig.AddHistory(std::vector<double>(stats::kHistoryRuns, 130));
  rig.baselines[0].clear_base_values();
  rig.Run(Times({100}, {130}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_REGRESSED);
  rig.baselines[0].add_base_values(100);
  rig.Run(Times({100}, {130}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_REGRESSED);
}

TEST(ScreeningTest, OnlyPairsShowThatARegressionIsFixed) {
  ComparisonRig rig("base {} against: 'main'");
  rig.AddHistory(Flat());
  rig.baselines[0].set_regressed(true);
  rig.Run(Times({100}, {100}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_FALSE(rig.Result().screened());
}

TEST(ScreeningTest, OneOddLaunchIsMeasuredAgainAndNotConfirmed) {
  ComparisonRig rig("base {} against: 'main'");
  rig.AddHistory(Flat());
  rig.Run(Times({100}, {150, 100, 100, 100, 100}));
  EXPECT_EQ(rig.launches, 5);
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_UNCHANGED);
}

TEST(ScreeningTest, PastTheMarginButWithinTheNoiseIsNotCalledUnchanged) {
  ComparisonRig rig("base {} against: 'main'");
  rig.AddHistory(Jumpy());
  rig.Run(Times({100}, {104}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_MEASURED);
  EXPECT_TRUE(rig.Result().screened());
}

TEST(ScreeningTest, AWildHistoryCannotHideALargeChange) {
  std::vector<double> history = Flat();
  for (size_t i = 0; i < history.size(); i += 2) history[i] = 150;
  ComparisonRig rig("base {} against: 'main'");
  rig.AddHistory(history);
  rig.Run(Times({100}, {112}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_REGRESSED);
}

TEST(ScreeningTest, OnlyPairsConfirmASuspect) {
  ComparisonRig rig("base {} against: 'main' warmup: 1");
  rig.AddHistory(Flat());
  rig.Run(Times({100}, {120}));
  EXPECT_EQ(rig.blocks[3], "A");
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_REGRESSED);
  EXPECT_FALSE(rig.Result().screened());
  EXPECT_EQ(rig.Result().candidate().values_size(), 12);

  // The machine has slowed, and the code has not.
  rig.Run(Times({120}, {120}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(rig.Result().blocks(), 1);
}

TEST(ScreeningTest, WithoutAWorkingBaseASuspectStaysOne) {
  for (const char* job : {"against: 'main'", "against: 'main' base {}"}) {
    ComparisonRig rig(job);
    rig.AddHistory(Flat());
    rig.Run([](FakeLaunch& launch) {
      launch.crashes = launch.base;
      launch.Time(120);
    });
    EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_SUSPECT) << job;
    EXPECT_THAT(rig.Result().reason(), HasSubstr("120 ms is far from the 100"));
    EXPECT_EQ(rig.ExitCode(), 4);
  }
}

TEST(ScreeningTest, WithoutABaseOnlyWhatItsHistoryRulesOutPasses) {
  std::vector<double> wild = Flat();
  for (size_t i = 0; i < wild.size(); i += 2) wild[i] = 150;
  const struct {
    std::vector<double> history;
    std::string unit;
    double value;
    int exit_code;
  } cases[] = {{Flat(), "ms", 110, 0},
               {Flat(), "ms", 125, 4},
               {wild, "ms", 125, 4},
               {Flat(), "GB/s", 100, 4}};
  for (const auto& one : cases) {
    ComparisonRig rig("against: 'main'");
    rig.AddHistory(one.history, one.unit);
    rig.Run(Times({}, {one.value}));
    EXPECT_EQ(rig.ExitCode(), one.exit_code) << one.value;
  }
}

TEST(ScreeningTest, AnImprovementIsNoSuspect) {
  ComparisonRig rig("against: 'main'");
  rig.AddHistory(Flat());
  rig.Run(Times({}, {80}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_MEASURED);
}

TEST(ScreeningTest, AShortHistoryGoesToPairsOrSaysSo) {
  const struct {
    size_t runs;
    std::string unit;
    v1::Verdict without_base;
    std::string warning;
  } cases[] = {
      {0, "ms", v1::VERDICT_MEASURED, "no history"},
      {3, "ms", v1::VERDICT_UNCHANGED, "only 3 runs"},
  };
  for (const auto& [runs, unit, without_base, warning] : cases) {
    ComparisonRig rig("against: 'main'");
    rig.AddHistory(Flat(runs), unit);
    rig.Run(Times({100}, {100}));
    EXPECT_EQ(rig.Result().verdict(), without_base);
    EXPECT_THAT(rig.Result().warnings(), ElementsAre(HasSubstr(warning)));

    rig.job.mutable_base();
    rig.Run(Times({100}, {100}));
    EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_UNCHANGED);
    EXPECT_EQ(rig.Result().blocks(), 1);
  }
}

TEST(ScreeningTest, AResultThatTheBaseLacksIsNew) {
  ComparisonRig rig("base {} against: 'main'");
  rig.Run([](FakeLaunch& launch) {
    if (!launch.base) launch.Time(1);
  });
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_NEW);
}

TEST(ScreeningTest, ASuspectThatDisturbanceLeftUnconfirmedIsUnsafe) {
  ComparisonRig rig("base {} against: 'main'");
  rig.AddHistory(Flat());
  rig.disturbed = [](size_t block) { return block >= 2; };
  rig.Run(Times({100}, {120}));
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_TRUE(rig.Result().unsafe());
}

}  // namespace
}  // namespace samerig::judge
