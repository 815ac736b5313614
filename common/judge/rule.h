// Method 2 for one result: from the differences of its pairs to a verdict.
// docs/method.md gives the rule and its reasons.
#pragma once

#include <optional>
#include <vector>

#include "common/stats/paired.h"
#include "samerig/v1/result.pb.h"

namespace samerig::judge {

// Stored in v1::Method. It rises when the same launches could get other
// verdicts.
inline constexpr uint32_t kMethodVersion = 2;
// The largest chance that a batch whose sides behave alike has a regressed
// result, and that it has a regressed group. They add up to the promised 1%.
inline constexpr double kResultsAlpha = 0.009;
inline constexpr double kGroupsAlpha = 0.001;

// A margin of 0 counts as this.
inline constexpr double kLeastMargin = 1e-9;

// A job that has measured for less than kCheapSeconds runs at least kCheapPairs
// pairs, so that rare slow launches can show.
inline constexpr double kCheapSeconds = 1;
inline constexpr size_t kCheapPairs = 8;

inline constexpr int kBlockPairs = 4;
// The range of `max_blocks`, and what 0 stands for.
inline constexpr int kMinBlocks = 1;
inline constexpr int kMaxBlocks = 1000;
inline constexpr int kDefaultBlocks = 50;

// Each job's share of kResultsAlpha: v1::Assignment's `alpha`.
double JobAlpha(size_t jobs);

// The blocks that a job's `max_blocks` allows.
int BlockLimit(int64_t max_blocks);

// The slowdown that must be ruled out: the job's `require`, which is `given`,
// or a default if that is 0.
double Required(double given, double margin, double absolute_margin = 0);

// The thresholds that decide one result. Differences and sizes are counted in
// margins, and above 0 is worse.
struct Rule {
  // `alpha` is this result's own share of false alarms.
  Rule(double alpha, double margin, double require);

  // Converts a number of margins to a fractional change.
  double Fraction(double margins) const;

  double margin;
  double required;
  // The evidence (stats::Wealth) needed to flag a change.
  double bar;
  // The launches per side in a shuffled block, or 0 if ordinary pairs would
  // flag a slowdown just as soon.
  int shuffled_size = 0;
  // One step of the metric's declared `resolution`, or 0.
  double tick = 0;
  // How coarse the values are: `tick` if a resolution is declared, and
  // otherwise one step of the last printed digit.
  double blur = 0;
  size_t least_pairs = 2;
  size_t most_pairs = size_t{kBlockPairs} * kDefaultBlocks;
  // False while a difference could be due only to state that launches left
  // behind, or while the sides are no more than a tick apart.
  bool may_flag = true;
  // Whether the metric is `exact`, and each side has been constant for a block.
  bool constant = false;
};

// One result's pairs.
struct Pairs {
  // Adds the warm-up pair, which informs the estimate but is never evidence of
  // a change. There is none if the sides were warmed up separately.
  void AddWarmUp(double difference);
  void Add(double difference);
  // Counts the difference as evidence of a change, in `worse` and `better`.
  void Stake(double difference);

  size_t count = 0;
  std::optional<double> warm_up;
  // Every difference, except that of a warm-up pair that was an outlier.
  std::vector<double> kept;
  // Whether every pair but the warm-up was worse, or better.
  bool all_worse = true;
  bool all_better = true;
  stats::Wealth worse;
  stats::Wealth better;
};

// VERDICT_UNSPECIFIED asks for another pair.
v1::Verdict Decide(const Pairs& pairs, const Rule& rule);

// Whether the pairs are worse by enough to regress, given the evidence.
bool IsLargeEnough(const Pairs& pairs, const Rule& rule);

// Whether the pairs hint at a change. In a job that keeps state, fresh pairs
// must then confirm it.
bool LooksChanged(const Pairs& pairs);

// Whether the first two pairs are so plainly worse that a shuffled block is
// likely to confirm it.
bool WarrantsShuffledBlock(const Pairs& pairs, const Rule& rule);

// The smallest slowdown that the pairs rule out, as a fraction.
std::optional<double> RuledOut(const Pairs& pairs, const Rule& rule);
bool RulesOutRequired(const Pairs& pairs, const Rule& rule);

// About how many more pairs a verdict will take, if they are like those so far.
// The total may exceed the rule's `most_pairs`.
double PairsToGo(const Pairs& pairs, const Rule& rule);

}  // namespace samerig::judge
