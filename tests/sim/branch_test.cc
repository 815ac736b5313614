// Seeded runs of history's policy: CI measures a branch's commits twice, late,
// out of order and at the same time.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "common/stats/shuffle.h"
#include "coordinator/service/history/policy/ledger.h"
#include "tests/support/testing.h"

namespace samerig::history {
namespace {

using testing::ElementsAre;
using v1::Regression;

constexpr double kMargin = 0.02;
constexpr uint64_t kSeeds = 100;

// One series of a branch whose commit `i` measures exactly `levels[i]`.
class Branch {
 public:
  explicit Branch(std::vector<double> levels) : levels_(std::move(levels)) {}

  // Later runs use another workload, under which the commits measure `levels`.
  void UseWorkload(int64_t conditions, std::vector<double> levels) {
    conditions_ = conditions;
    levels_ = std::move(levels);
  }

  // A run takes its base when it starts.
  Finding Start(size_t commit) {
    Finding finding = {.conditions = conditions_, .held = true, .stored = true};
    finding.run.set_batch(++batches_);
    finding.run.mutable_place()->set_time_ms(static_cast<int64_t>(commit));
    finding.run.mutable_build()->set_tree(absl::StrCat(commit));
    finding.run.mutable_build()->set_commit(absl::StrCat(commit));
    v1::Result& result = finding.result;
    result.set_better(v1::BETTER_LOWER);
    result.set_margin(kMargin);
    result.set_verdict(v1::VERDICT_MEASURED);
    result.mutable_candidate()->set_median(levels_.at(commit));
    const v1::Source* base = BaselineAt(ledger_.moves, finding.run.place());
    if (base == nullptr) return finding;
    finding.base = *base;
    finding.base_stored = true;
    result.mutable_base()->set_median(levels_.at(std::stoul(base->tree())));
    result.set_change(levels_[commit] / result.base().median() - 1);
    result.set_verdict(result.change() > kMargin    ? v1::VERDICT_REGRESSED
                       : result.change() < -kMargin ? v1::VERDICT_IMPROVED
                                                    : v1::VERDICT_UNCHANGED);
    return finding;
  }

  // Returns whether the run is red.
  bool End(const Finding& finding) {
    const bool late = std::ranges::any_of(findings_, [&](const Finding& other) {
      return other.run.place().time_ms() > finding.run.place().time_ms();
    });
    const bool quiet = !late && !ledger_.moves.empty() && Open() == nullptr &&
                       ChangesNothing(finding, ledger_.moves.back().build());
    const std::vector<std::string> before = Story();
    findings_.push_back(finding);
    Review();
    EXPECT_TRUE(!quiet || Story() == before) << "a review was due";
    return finding.result.verdict() == v1::VERDICT_REGRESSED ||
           std::ranges::any_of(ledger_.regressions, [&](const auto& each) {
             return HoldsBack(each, finding.run.place());
           });
  }

  bool Run(size_t commit) { return End(Start(commit)); }

  // `R` for each red run, and `.` for each green one.
  std::string Run(size_t first, size_t last) {
    std::string colours;
    for (size_t i = first; i <= last; ++i) colours += Run(i) ? 'R' : '.';
    return colours;
  }

  // Every commit once, and some again, with up to three runs at a time.
  void RunInDisorder(std::vector<size_t> commits, stats::Random& random) {
    for (size_t again = random() % 6; again > 0; --again) {
      commits.push_back(commits[random() % commits.size()]);
    }
    stats::Shuffle(commits, random);
    std::vector<Finding> running;
    while (!commits.empty() || !running.empty()) {
      if (!commits.empty() && running.size() <= random() % 3) {
        running.push_back(Start(commits.back()));
        commits.pop_back();
        continue;
      }
      stats::Shuffle(running, random);
      End(running.back());
      running.pop_back();
    }
  }

  void Accept() {
    Open()->set_state(Regression::STATE_ACCEPTED);
    Review();
  }

  // The regressions that some run confirms.
  std::vector<std::string> Story() const {
    std::vector<std::string> story;
    for (const Regression& each : ledger_.regressions) {
      if (each.state() == Regression::STATE_FIXED && !each.has_fixed())
        continue;
      story.push_back(absl::StrCat(
          each.good().build().commit(), "..", each.bad().build().commit(),
          each.has_fixed() ? " fixed by " + each.fixed().build().commit()
          : each.state() == Regression::STATE_OPEN ? " open"
                                                   : " accepted"));
    }
    std::ranges::sort(story);
    if (!ledger_.moves.empty()) {
      story.push_back("held to " + ledger_.moves.back().build().commit());
    }
    return story;
  }

 private:
  Regression* Open() {
    const auto open = std::ranges::find(
        ledger_.regressions, Regression::STATE_OPEN, &Regression::state);
    return open == ledger_.regressions.end() ? nullptr : &*open;
  }

  void Review() {
    ledger_ = history::Review(findings_, ledger_.regressions, "gone", 1);
    for (size_t i = 0; i < ledger_.regressions.size(); ++i) {
      ledger_.regressions[i].set_id(i + 1);
    }
    EXPECT_LE(std::ranges::count(ledger_.regressions, Regression::STATE_OPEN,
                                 &Regression::state),
              1);
  }

  std::vector<double> levels_;
  int64_t conditions_ = 0;
  uint64_t batches_ = 0;
  std::vector<Finding> findings_;
  Ledger ledger_;
};

// Twelve commits, and one more that changes nothing.
std::vector<double> Levels(const std::vector<double>& choices,
                           stats::Random& random) {
  std::vector<double> levels = {100};
  while (levels.size() < 12) {
    levels.push_back(random() % 3 == 0 ? choices[random() % choices.size()]
                                       : levels.back());
  }
  levels.push_back(levels.back());
  return levels;
}

std::vector<size_t> Commits(size_t first, size_t last) {
  std::vector<size_t> commits(last - first + 1);
  std::iota(commits.begin(), commits.end(), first);
  return commits;
}

TEST(BranchTest, ARegressionStaysRedUntilItIsFixed) {
  Branch branch({100, 130, 130, 130, 130, 130, 110, 100, 100});
  EXPECT_EQ(branch.Run(0, 8), ".RRRRRR..");
  EXPECT_THAT(branch.Story(), ElementsAre("0..1 fixed by 7", "held to 0"));
}

TEST(BranchTest, CreepAddsUp) {
  Branch branch({100, 100.6, 101.2, 101.8, 102.4, 103});
  EXPECT_EQ(branch.Run(0, 5), "....RR");
  EXPECT_THAT(branch.Story(), ElementsAre("3..4 open", "held to 0"));
}

TEST(BranchTest, TheBaselineMovesWithAGain) {
  Branch branch({100, 80, 80, 88});
  EXPECT_EQ(branch.Run(0, 3), "...R");
  EXPECT_FALSE(branch.Run(0));
  EXPECT_THAT(branch.Story(), ElementsAre("2..3 open", "held to 1"));
}

TEST(BranchTest, AGainUnderOneWorkloadHidesNoLossUnderAnother) {
  const std::vector<double> levels[] = {{100, 200, 200, 100},
                                        {100, 80, 80, 80}};
  for (const std::vector<int>& order : {std::vector{0, 1}, {1, 0}}) {
    Branch branch({});
    std::string colours;
    for (size_t commit = 0; commit < 4; ++commit) {
      for (const int workload : order) {
        branch.UseWorkload(workload, levels[workload]);
        const bool red = branch.Run(commit);
        if (workload == 0) colours += red ? 'R' : '.';
      }
    }
    EXPECT_EQ(colours, ".RR.") << order[0];
    EXPECT_THAT(branch.Story(), ElementsAre("0..1 fixed by 3", "held to 3"));
  }
}

TEST(BranchTest, BeatingABaselineThatHasTheSlowdownIsNoFix) {
  Branch branch({100, 200, 200, 185, 185});
  EXPECT_EQ(branch.Run(0, 1), ".R");
  // The baseline cannot run a new command, so commit 1 takes its place.
  const auto against = [&](size_t commit, const char* base, double change) {
    Finding finding = branch.Start(commit);
    finding.base.set_tree(base);
    finding.base.set_commit(base);
    finding.result.mutable_base()->set_median(200);
    finding.result.set_change(change);
    finding.result.set_verdict(change < 0 ? v1::VERDICT_IMPROVED
                                          : v1::VERDICT_UNCHANGED);
    return finding;
  };
  Finding moved = against(2, "1", 0);
  moved.stand_in = true;
  EXPECT_TRUE(branch.End(moved));
  Finding by_hand = against(3, "2", -0.075);
  by_hand.held = false;
  EXPECT_TRUE(branch.End(by_hand));
  EXPECT_TRUE(branch.Run(4));
}

TEST(BranchTest, AcceptingCoversOnlyWhatWasConfirmedFirst) {
  Branch branch({100, 130, 130, 160, 160});
  EXPECT_EQ(branch.Run(0, 3), ".RRR");
  branch.Accept();
  EXPECT_EQ(branch.Run(1, 2), "..");
  EXPECT_TRUE(branch.Run(4));
  EXPECT_THAT(branch.Story(),
              ElementsAre("0..1 accepted", "2..3 open", "held to 1"));
}

TEST(BranchTest, ARerunOfTheSameCommitClearsNothing) {
  Branch branch({100, 130});
  EXPECT_EQ(branch.Run(0, 1), ".R");
  Finding lucky = branch.Start(1);
  lucky.result.set_verdict(v1::VERDICT_UNCHANGED);
  lucky.result.set_change(0);
  EXPECT_TRUE(branch.End(lucky));
}

TEST(BranchTest, AnyOrderTellsTheStoryOfOneRunInOrder) {
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    stats::Random random(seed);
    const std::vector<double> levels = Levels({100, 100, 110, 130}, random);
    Branch in_order(levels);
    const std::string colours = in_order.Run(0, 11);
    Branch shuffled(levels);
    shuffled.Run(0);
    shuffled.RunInDisorder(Commits(1, 11), random);
    ASSERT_EQ(shuffled.Story(), in_order.Story());
    ASSERT_EQ(shuffled.Run(0, 11), colours);
    ASSERT_EQ(shuffled.Story(), in_order.Story());
  }
}

// A run that ended before the gain that precedes it was judged against an older
// baseline, so only the next run can tell.
TEST(BranchTest, NoOrderLosesAGainOrASlowdown) {
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    stats::Random random(seed);
    const std::vector<double> levels = Levels({70, 80, 90, 100, 130}, random);
    Branch in_order(levels);
    const bool red = in_order.Run(0, 12).back() == 'R';
    Branch shuffled(levels);
    shuffled.RunInDisorder(Commits(0, 11), random);
    ASSERT_EQ(shuffled.Run(12), red)
        << testing::PrintToString(levels)
        << testing::PrintToString(shuffled.Story());
  }
}

}  // namespace
}  // namespace samerig::history
