#include "common/judge/rule.h"

#include <algorithm>
#include <cmath>

#include "common/stats/summary.h"

namespace samerig::judge {
namespace {

constexpr double kDefaultRequire = 0.2;
constexpr double kRequiredMargins = 4;
// A pair that differs by more than kSpikeMargins margins may be a sign of rare
// slow launches. Each one delays `unchanged` by kPairsPerSpike pairs.
constexpr double kSpikeMargins = 8;
constexpr size_t kPairsPerSpike = 10;
// A result is unchanged when "no change" is kUnchangedOdds times likelier than
// a slowdown of kRivalSlowdown margins. Any slowdown is ruled out when "no
// change" is kRuledOutOdds times likelier.
constexpr double kRivalSlowdown = 1.5;
constexpr double kUnchangedOdds = 12;
constexpr double kRuledOutOdds = 100;
// A result that is safe, but too noisy to call unchanged, stops here.
constexpr size_t kGiveUpPairs = 16;
constexpr double kGiveUpMean = 4;
// The part of a result's share that a shuffled block may spend: enough for
// 10 launches a side in a batch of 100.
constexpr double kShuffledShare = 0.061;
constexpr double kPlainlyWorse = 2;
// So that rounding cannot put a change of exactly the margin inside it.
constexpr double kOneMargin = 1 - 1e-9;

bool Refutes(const Pairs& pairs, double slowdown, double blur, double odds) {
  return slowdown > blur && stats::Odds(pairs.kept, slowdown - blur) >= odds;
}

// For a much faster candidate, the likelihood ratio is too flat to rule out a
// slowdown. The signs of the differences are then enough to rule them all out.
bool IsFaster(const Pairs& pairs, const Rule& rule) {
  return rule.may_flag && pairs.better.Reaches(kRuledOutOdds) &&
         std::max(stats::Median(pairs.kept), stats::Mean(pairs.kept)) <=
             -kOneMargin - rule.tick;
}

bool LooksUnchanged(const Pairs& pairs, const Rule& rule) {
  const size_t spikes = std::ranges::count_if(
      pairs.kept, [](double x) { return std::abs(x) > kSpikeMargins; });
  if (rule.constant && std::abs(pairs.kept.back()) < kOneMargin) return true;
  return pairs.count >= 2 + kPairsPerSpike * spikes &&
         Refutes(pairs, kRivalSlowdown, rule.tick, kUnchangedOdds);
}

// The pairs needed, including the warm-up, if every pair is far worse. Four of
// the ten products in stats::Wealth then double with each pair.
double FewestPairsToFlag(double bar) {
  return 1 + std::ceil(std::log2(bar / 0.4));
}

}  // namespace

double JobAlpha(size_t jobs) {
  return kResultsAlpha / static_cast<double>(std::max<size_t>(jobs, 1));
}

int BlockLimit(int64_t max_blocks) {
  if (max_blocks == 0) return kDefaultBlocks;
  return static_cast<int>(
      std::clamp<int64_t>(max_blocks, kMinBlocks, kMaxBlocks));
}

double Required(double given, double margin, double absolute_margin) {
  if (margin < kLeastMargin && absolute_margin > 0) {
    return kRequiredMargins * kLeastMargin;
  }
  return given > 0 ? given
                   : std::max(kDefaultRequire, kRequiredMargins * margin);
}

Rule::Rule(double alpha, double margin, double require)
    : margin(std::max(margin, kLeastMargin)),
      required(std::log1p(require) / std::log1p(this->margin)),
      bar(1 / std::clamp(alpha, 1e-30, 1.0)) {
  const int size = stats::SeparationSize(kShuffledShare / bar);
  if (2 + size >= FewestPairsToFlag(bar)) return;
  shuffled_size = size;
  bar /= 1 - kShuffledShare;
}

double Rule::Fraction(double margins) const {
  return std::expm1(margins * std::log1p(margin));
}

void Pairs::AddWarmUp(double difference) {
  ++count;
  warm_up = difference;
  if (std::abs(difference) <= kSpikeMargins) kept.push_back(difference);
}

void Pairs::Add(double difference) {
  ++count;
  kept.push_back(difference);
  all_worse = all_worse && difference > 0;
  all_better = all_better && difference < 0;
}

void Pairs::Stake(double difference) {
  worse.Stake(difference);
  better.Stake(-difference);
}

v1::Verdict Decide(const Pairs& pairs, const Rule& rule) {
  if (pairs.count < 2) return v1::VERDICT_UNSPECIFIED;
  const double median = stats::Median(pairs.kept);
  const double mean = stats::Mean(pairs.kept);
  const double change = kOneMargin + rule.tick;
  if (pairs.worse.Reaches(rule.bar) && IsLargeEnough(pairs, rule)) {
    return v1::VERDICT_REGRESSED;
  }
  if (rule.may_flag && pairs.better.Reaches(rule.bar) &&
      std::min(median, mean) <= -change) {
    return v1::VERDICT_IMPROVED;
  }
  if (pairs.count >= rule.least_pairs && median > -kOneMargin) {
    const bool safe = RulesOutRequired(pairs, rule);
    if (safe && LooksUnchanged(pairs, rule)) return v1::VERDICT_UNCHANGED;
    // Give up on a safe result that is too noisy to call unchanged, and on one
    // whose values are too coarse for more pairs to make it safe.
    if ((safe || rule.blur >= rule.required) && pairs.count >= kGiveUpPairs &&
        mean < kGiveUpMean && stats::Odds(pairs.kept, kRivalSlowdown) >= 1) {
      return v1::VERDICT_INCONCLUSIVE;
    }
  }
  const bool nearly_proven =
      rule.may_flag && ((pairs.all_worse && median >= change) ||
                        (pairs.all_better && median <= -change &&
                         !RulesOutRequired(pairs, rule)));
  return pairs.count >= rule.most_pairs && !nearly_proven
             ? v1::VERDICT_INCONCLUSIVE
             : v1::VERDICT_UNSPECIFIED;
}

bool IsLargeEnough(const Pairs& pairs, const Rule& rule) {
  return rule.may_flag &&
         std::max(stats::Median(pairs.kept), stats::Mean(pairs.kept)) >=
             kOneMargin + rule.tick;
}

bool LooksChanged(const Pairs& pairs) {
  return pairs.count >= 3 &&
         (stats::Odds(pairs.kept, kRivalSlowdown) < 1 ||
          std::abs(stats::Median(pairs.kept)) >= kOneMargin ||
          std::abs(stats::Mean(pairs.kept)) >= kOneMargin);
}

bool WarrantsShuffledBlock(const Pairs& pairs, const Rule& rule) {
  return rule.shuffled_size > 0 && rule.may_flag && pairs.count == 2 &&
         std::min(pairs.warm_up.value_or(pairs.kept[0]), pairs.kept.back()) >=
             kPlainlyWorse + rule.tick;
}

bool RulesOutRequired(const Pairs& pairs, const Rule& rule) {
  return pairs.count >= 2 &&
         (IsFaster(pairs, rule) ||
          Refutes(pairs, rule.required, rule.blur, kRuledOutOdds));
}

std::optional<double> RuledOut(const Pairs& pairs, const Rule& rule) {
  if (pairs.count < 2) return std::nullopt;
  if (IsFaster(pairs, rule)) return 0;
  // Start the search at `required`, so that the answer exceeds it exactly when
  // RulesOutRequired() is false.
  const double start =
      rule.required > rule.blur ? rule.required - rule.blur : 1;
  const auto margins = stats::LeastRefuted(pairs.kept, kRuledOutOdds, start);
  if (!margins) return std::nullopt;
  const double fraction = rule.Fraction(*margins + rule.blur);
  return std::isfinite(fraction) ? std::optional(fraction) : std::nullopt;
}

double PairsToGo(const Pairs& pairs, const Rule& rule) {
  const auto count = static_cast<double>(pairs.count);
  const double least = static_cast<double>(rule.least_pairs) - count;
  if (pairs.count < 2) return std::max(least, 1.0);
  // Each kind of evidence is taken to grow as it has so far.
  const auto until = [&](double evidence, double goal) {
    if (evidence >= goal) return 0.0;
    return evidence > 1 ? count * (std::log(goal) / std::log(evidence) - 1)
                        : HUGE_VAL;
  };
  const double flag =
      until(std::max(pairs.worse.value(), pairs.better.value()), rule.bar);
  const double odds = stats::Odds(pairs.kept, kRivalSlowdown);
  const double safe =
      until(stats::Odds(pairs.kept, rule.required), kRuledOutOdds);
  const double stop = std::min(until(odds, kUnchangedOdds),
                               odds >= 1 ? kGiveUpPairs - count : HUGE_VAL);
  return std::max(std::min(flag, std::max({safe, stop, least})), 1.0);
}

}  // namespace samerig::judge
