#include <gmock/gmock.h>

#include "common/judge/outcome.h"
#include "common/judge/planning.h"
#include "common/stats/shuffle.h"
#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using PairList = std::vector<std::pair<double, double>>;

PairList Repeated(const PairList& pairs, int times, PairList start = {}) {
  for (int i = 0; i < times; ++i)
    start.insert(start.end(), pairs.begin(), pairs.end());
  return start;
}

TEST(RuleTest, GivesThePublishedValuesAndNoVerdictSooner) {
  const struct {
    PairList pairs;
    double wealth;
    double odds;
    v1::Verdict verdict;
    double ruled_out;
    size_t most_pairs = 200;
  } cases[] = {
      {Repeated({{100, 100}}, 2), 1, 67.654, v1::VERDICT_UNCHANGED, 0.03664},
      {Repeated({{100, 100}}, 2, {{100, 150}}), 1, 67.654,
       v1::VERDICT_UNCHANGED, 0.03664},
      {{{100, 101}, {100, 99}, {101, 100}},
       0.76544,
       36.779,
       v1::VERDICT_UNCHANGED,
       0.04379},
      {Repeated({{100, 100}}, 10, {{100, 100}, {100, 130}}), 1.6759, 5.2486e9,
       v1::VERDICT_UNCHANGED, 0.00403},
      {Repeated({{100, 120}}, 16), 13263, 0.056937, v1::VERDICT_REGRESSED,
       0.50798},
      {Repeated({{120, 100}}, 16), 0.0021648, 19.230, v1::VERDICT_IMPROVED, 0},
      {Repeated({{100, 105}, {105, 100}}, 8), 0.36151, 2.2809,
       v1::VERDICT_INCONCLUSIVE, 0.05900},
      {Repeated({{100, 115}, {115, 100}}, 4), 0.25434, 1.0476,
       v1::VERDICT_INCONCLUSIVE, 0.24789, 8},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.odds);
    Rule rule(JobAlpha(100), 0.02, 0.2);
    rule.most_pairs = one.most_pairs;
    Pairs pairs;
    for (const auto& [base, candidate] : one.pairs) {
      EXPECT_EQ(Decide(pairs, rule), v1::VERDICT_UNSPECIFIED);
      const double difference = stats::Difference(base, candidate, 0.02);
      if (pairs.count == 0) {
        pairs.AddWarmUp(difference);
        continue;
      }
      pairs.Add(difference);
      pairs.Stake(difference);
    }
    EXPECT_EQ(Decide(pairs, rule), one.verdict);
    EXPECT_NEAR(pairs.worse.value() / one.wealth, 1, 1e-4);
    EXPECT_NEAR(stats::Odds(pairs.kept, 1.5) / one.odds, 1, 1e-4);
    if (one.verdict == v1::VERDICT_IMPROVED) continue;
    EXPECT_NEAR(*RuledOut(pairs, rule), one.ruled_out, 1e-5);
    EXPECT_EQ(RulesOutRequired(pairs, rule), one.ruled_out <= 0.2);
  }
}

TEST(RuleTest, GivesThePublishedInterval) {
  ComparisonRig rig;
  rig.Run(Times({100, 100, 101}, {101, 99, 100}));
  EXPECT_NEAR(rig.Result().change(), -0.0099, 5e-5);
  EXPECT_NEAR(rig.Result().low(), -0.0206, 5e-5);
  EXPECT_NEAR(rig.Result().high(), 0.0135, 5e-5);
  EXPECT_EQ(rig.Result().pairs(), 3);
}

TEST(RuleTest, TheShuffledBlockAndThePairsShareOneResultsAlpha) {
  for (const size_t jobs : {1, 2, 10, 100, 1000, 100000}) {
    const Rule rule(JobAlpha(jobs), 0.02, 0.2);
    double shuffled = rule.shuffled_size > 0 ? 1 : 0;
    for (int i = 1; i <= rule.shuffled_size; ++i)
      shuffled *= 1.0 * i / (rule.shuffled_size + i);
    EXPECT_LE(1 / rule.bar + shuffled, JobAlpha(jobs) * (1 + 1e-12)) << jobs;
  }
}

TEST(RuleTest, RequiresAFifthOrFourMargins) {
  EXPECT_EQ(Required(0, 0.02), 0.2);
  EXPECT_EQ(Required(0, 0.1), 0.4);
  EXPECT_EQ(Required(0.05, 0.02), 0.05);
  EXPECT_NEAR(Rule(1, 0, Required(0, 0, 5)).required, 4, 1e-6);
}

TEST(MeanTest, AboveZeroIsWorseInEitherDirection) {
  const auto slower =
      Proto<v1::Result>("gates: true better: 1 change: 0.25 low: 0 high: 1");
  const auto narrower =
      Proto<v1::Result>("gates: true better: 2 change: -0.2 low: -0.5 high: 0");
  const auto shown = Proto<v1::Result>("better: 1 change: 9");
  const auto gone = Proto<v1::Result>("gates: true better: 1 change: -1");
  const MeanChange mean =
      *GeometricMean(std::vector{&slower, &narrower, &shown});
  EXPECT_NEAR(mean.change, 0.25, 1e-12);
  EXPECT_NEAR(*mean.low, 0, 1e-12);
  EXPECT_NEAR(*mean.high, 1, 1e-12);
  EXPECT_FALSE(GeometricMean(std::vector{&shown, &gone}));
}

TEST(PlanningTest, EstimatesAgreeWithWhatAComparisonDoes) {
  const NoiseScenario setting = {.noise = 0.02, .alpha = JobAlpha(100)};
  const double change = *SmallestDetectableChange(setting);
  stats::Random random(5);
  std::lognormal_distribution<> noise(0, setting.noise);
  ComparisonRig rig;
  int flagged = 0;
  double pairs = 0;
  for (rig.seed = 0; rig.seed < 100; ++rig.seed) {
    rig.Run(
        [&](auto& l) { l.Time(noise(random) * (l.base ? 1 : 1 + change)); });
    flagged += rig.Result().verdict() == v1::VERDICT_REGRESSED ? 1 : 0;
    rig.Run([&](auto& l) { l.Time(noise(random)); });
    pairs += rig.Result().pairs() / 100.0;
  }
  EXPECT_NEAR(flagged, 89, 9);
  EXPECT_NEAR(ExpectedPairs(setting), pairs, 2);
  EXPECT_DOUBLE_EQ(*SmallestDetectableChange({}), 0.02);
}

TEST(PlanningTest, TheBlocksThatItNamesSettleTheResult) {
  ComparisonRig rig("base {} max_blocks: 1");
  const Script noisy = Times({100, 115}, {115, 100});
  rig.Run(noisy);
  ASSERT_EQ(rig.ExitCode(), 4);
  rig.job.set_max_blocks(*BlocksToSettle(rig.Result(), rig.outcome.method()));
  EXPECT_LT(rig.job.max_blocks(), 10);
  rig.Run(noisy);
  EXPECT_EQ(rig.ExitCode(), 0);
  EXPECT_EQ(BlocksToSettle(rig.Result(), rig.outcome.method()), std::nullopt);
}

}  // namespace
}  // namespace samerig::judge
