#include "common/judge/planning.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/stats/shuffle.h"

namespace samerig::judge {
namespace {

constexpr int kTrials = 100;

// Box-Muller, as std::normal_distribution differs between libraries.
double Normal(stats::Random& random) {
  const auto uniform = [&] {
    return (static_cast<double>(random() >> 11) + 0.5) * 0x1p-53;
  };
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

struct Trials {
  double flagged = 0;
  double pairs = 0;
};

// The means over seeded trials, with the candidate slower by the log `shift`.
Trials Simulate(const NoiseScenario& setting, double shift) {
  Rule rule(setting.alpha, setting.margin, Required(0, setting.margin));
  rule.most_pairs = size_t{kBlockPairs} * BlockLimit(setting.max_blocks);
  Trials means;
  for (int trial = 0; trial < kTrials; ++trial) {
    stats::Random random(trial);
    const auto draw = [&] {
      return (shift + std::numbers::sqrt2 * setting.noise * Normal(random)) /
             std::log1p(rule.margin);
    };
    Pairs pairs;
    pairs.AddWarmUp(draw());
    v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
    while (verdict == v1::VERDICT_UNSPECIFIED) {
      pairs.Add(draw());
      pairs.Stake(pairs.kept.back());
      verdict = Decide(pairs, rule);
    }
    means.flagged += verdict == v1::VERDICT_REGRESSED ? 1.0 / kTrials : 0;
    means.pairs += static_cast<double>(pairs.count) / kTrials;
  }
  return means;
}

}  // namespace

std::optional<int> BlocksToSettle(const v1::Result& result,
                                  const v1::Method& method) {
  if (!result.unsafe() || result.differences().empty()) return std::nullopt;
  Pairs pairs;
  for (const double difference : result.differences()) {
    pairs.Add(difference);
    pairs.Stake(difference);
  }
  const Rule rule(method.alpha() / std::max(method.gating_metrics(), 1U),
                  result.margin(), result.require());
  const double blocks =
      std::ceil((result.pairs() + PairsToGo(pairs, rule)) / kBlockPairs);
  if (blocks > kMaxBlocks) return std::nullopt;
  return static_cast<int>(blocks);
}

std::optional<double> SmallestDetectableChange(const NoiseScenario& setting) {
  const auto found = [&](double shift) {
    return Simulate(setting, shift).flagged > 0.895;
  };
  double low = std::log1p(std::max(setting.margin, kLeastMargin));
  if (found(low)) return setting.margin;
  double high = std::max(2 * low, setting.noise);
  while (!found(high)) {
    if (high > std::log(100)) return std::nullopt;
    low = high;
    high *= 2;
  }
  for (int i = 0; i < 5; ++i) {
    const double half = (low + high) / 2;
    (found(half) ? high : low) = half;
  }
  return std::expm1(high);
}

double ExpectedPairs(const NoiseScenario& setting) {
  return Simulate(setting, 0).pairs;
}

}  // namespace samerig::judge
