#include "coordinator/client/bisect/search.h"

#include <map>
#include <random>

#include "tests/support/testing.h"

namespace samerig::bisect {
namespace {

constexpr double kMargin = 0.02;

// Commits with known costs, read with normal noise.
struct FakeComparer : CommitComparer {
  absl::StatusOr<bool> HasBuild(size_t commit) override {
    return !unbuildable.contains(commit);
  }

  absl::StatusOr<std::optional<MeasuredChange>> Compare(
      size_t base, size_t candidate) override {
    EXPECT_FALSE(unbuildable.contains(base) || unbuildable.contains(candidate));
    if (crashing.contains(candidate)) return std::nullopt;
    ++comparisons;
    const double change = cost(candidate) - cost(base) +
                          noise * std::normal_distribution()(random);
    return MeasuredChange{change, change - 2 * noise, change + 2 * noise,
                          change >= kMargin && change > 3 * noise};
  }

  std::vector<size_t> LikelyReverts(size_t commit) override {
    return likely_reverts[commit];
  }

  Conclusion Conclude(size_t last) {
    const double change = cost(last) - cost(0);
    return *Search(*this, last,
                   {change, change - 2 * noise, change + 2 * noise, true});
  }
  Finding Run(size_t last = 64) { return Conclude(last).found; }

  std::function<double(size_t)> cost;
  double noise = 0;
  std::set<size_t> unbuildable;
  std::set<size_t> crashing;
  std::map<size_t, std::vector<size_t>> likely_reverts;
  std::mt19937_64 random;
  int comparisons = 0;
};

FakeComparer StepAt(size_t guilty) {
  FakeComparer bench;
  bench.cost = [guilty](size_t commit) { return commit >= guilty ? 0.1 : 0; };
  return bench;
}

// Each commit of `steps` adds its cost.
FakeComparer Steps(const std::map<size_t, double>& steps) {
  FakeComparer bench;
  bench.cost = [steps](size_t commit) {
    double cost = 0;
    for (const auto& [at, step] : steps) cost += at <= commit ? step : 0;
    return cost;
  };
  return bench;
}

TEST(SearchTest, FindsAnyCommitOf64InSevenComparisons) {
  for (size_t guilty = 1; guilty <= 64; ++guilty) {
    FakeComparer bench = StepAt(guilty);
    const Finding found = bench.Run();
    EXPECT_TRUE(found.is_one_commit() && found.bad == guilty) << guilty;
    EXPECT_EQ(bench.comparisons, 7);
  }
}

TEST(SearchTest, StepsOverCommitsThatDoNotBuildOrRun) {
  FakeComparer bench = StepAt(40);
  bench.unbuildable = {31, 32, 33};
  bench.crashing = {30, 48};
  EXPECT_EQ(bench.Run().good, 39U);
  bench.unbuildable = {39, 40};
  const Finding found = bench.Run();
  EXPECT_EQ(std::pair(found.good, found.bad),
            std::pair(size_t{38}, size_t{41}));
}

TEST(SearchTest, SlowDriftGivesARangeAndBlamesNobody) {
  FakeComparer bench;
  bench.cost = [](size_t commit) {
    return 0.005 * static_cast<double>(commit);
  };
  const Finding found = bench.Run(20);
  EXPECT_GE(found.bad - found.good, 4U);
  EXPECT_LE(found.bad - found.good, 7U);
}

TEST(SearchTest, NeverNamesARevertedCommitWhereverItLies) {
  constexpr size_t kLast = 12;
  for (const double reverted : {0.04, 0.1, 0.12, 0.3}) {
    for (size_t rise = 1; rise < kLast; ++rise) {
      for (size_t fall = rise + 1; fall <= kLast; ++fall) {
        for (size_t guilty = 1; guilty <= kLast; ++guilty) {
          if (guilty == rise || guilty == fall) continue;
          FakeComparer bench =
              Steps({{rise, reverted}, {fall, -reverted}, {guilty, 0.1}});
          // Only a slowdown of about the same size can hide the revert.
          if (reverted == 0.1) bench.likely_reverts[rise] = {fall};
          const Conclusion conclusion = bench.Conclude(kLast);
          const Finding& found = conclusion.found;
          ASSERT_TRUE(found.is_one_commit() && found.bad == guilty &&
                      conclusion.unexplained == 0)
              << reverted << " at " << rise << " to " << fall << ", guilty "
              << guilty << ", found " << found.good << ".." << found.bad;
        }
      }
    }
  }
}

TEST(SearchTest, ACommitThatWasOnlyPartlyMendedIsStillNamed) {
  const Conclusion conclusion = Steps({{3, 0.3}, {7, -0.2}}).Conclude(12);
  EXPECT_EQ(conclusion.found.bad, 3U);
  ASSERT_TRUE(conclusion.taken_back);
  EXPECT_EQ(conclusion.taken_back.value_or(Finding()).bad, 7U);
  EXPECT_EQ(conclusion.unexplained, 0);
}

TEST(SearchTest, SaysHowMuchIsUnexplainedAndWhere) {
  for (const size_t second : {4, 9, 12}) {
    const Conclusion conclusion = Steps({{3, 0.1}, {second, 0.1}}).Conclude(12);
    const size_t other = conclusion.found.bad == 3 ? second : 3;
    EXPECT_THAT(conclusion.found.bad, testing::AnyOf(3, second));
    EXPECT_NEAR(conclusion.unexplained, 0.1, 1e-9);
    ASSERT_EQ(conclusion.others.size(), 1U);
    EXPECT_LT(conclusion.others[0].good, other);
    EXPECT_GE(conclusion.others[0].bad, other);
  }
}

TEST(SearchTest, UnderNoiseTheGuiltyCommitStaysInTheRange) {
  int named = 0;
  int wrong = 0;
  for (size_t seed = 0; seed < 500; ++seed) {
    const size_t guilty = 1 + seed % 64;
    FakeComparer bench = StepAt(guilty);
    bench.noise = 0.03;
    bench.random.seed(seed);
    const Finding found = bench.Run();
    if (found.is_one_commit()) ++named;
    if (guilty <= found.good || guilty > found.bad) ++wrong;
  }
  EXPECT_GE(named, 400);
  EXPECT_LE(wrong, 3);
}

}  // namespace
}  // namespace samerig::bisect
