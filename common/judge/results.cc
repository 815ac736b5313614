#include "common/judge/results.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"

namespace samerig::judge {
namespace {

v1::Result NewResult(const Series& series, v1::Verdict verdict) {
  v1::Result result;
  result.set_benchmark(series.label);
  result.set_metric(series.metric);
  result.set_unit(series.unit);
  result.set_better(series.better);
  result.set_gates(series.gates);
  result.set_built_in(series.built_in);
  result.set_total_memory(series.total_memory);
  result.set_margin(series.tolerance.margin);
  if (series.gates) result.set_require(series.tolerance.require);
  result.set_verdict(verdict);
  return result;
}

void SetValues(const std::vector<double>& values, v1::SideValues& side) {
  side.set_median(stats::Median(values));
  side.mutable_values()->Assign(values.begin(), values.end());
}

void SetChange(const Series& series, const Rule& rule, v1::Result& result) {
  const double base = result.base().median();
  const double candidate = result.candidate().median();
  const double sign = series.better == v1::BETTER_HIGHER ? -1 : 1;
  // As in stats::Difference, a margin is either a ratio or the absolute amount
  // `one_margin`.
  const bool ratios =
      series.tolerance.absolute_margin <= 0 && base > 0 && candidate > 0;
  const double one_margin =
      std::max(series.tolerance.absolute_margin,
               rule.margin * (std::abs(base) / 2 + std::abs(candidate) / 2));
  const auto change = [&](double worsening) {
    return ratios ? rule.Fraction(sign * worsening)
                  : sign * worsening * one_margin / base;
  };
  const double estimate = stats::Median(series.pairs.kept);
  if (base <= 0 || !std::isfinite(change(estimate))) {
    if (!series.gates || base == candidate) return;
    result.add_warnings(
        absl::StrCat("a base of ", stats::FormatValue(base, series.unit),
                     " gives no percentage; the difference is ",
                     stats::FormatValue(candidate - base, series.unit)));
    return;
  }
  result.set_change(change(estimate));
  if (series.pairs.count < 2) return;
  const auto likely = stats::LikelyCentres(series.pairs.kept, estimate);
  if (!likely) return;
  const auto [low, high] = std::minmax(
      {change(likely->low - rule.blur), change(likely->high + rule.blur)});
  if (!std::isfinite(low) || !std::isfinite(high)) return;
  result.set_low(low);
  result.set_high(high);
}

// The rule follows the typical pair, and can miss a change in rare launches.
void WarnOfTails(const Series& series, v1::Result& result) {
  // How far each launch is from its side's median, in margins.
  Values gaps;
  for (const double value : series.counted.base) {
    gaps.base.push_back(
        std::abs(series.Worsening(result.base().median(), value)));
  }
  for (const double value : series.counted.candidate) {
    gaps.candidate.push_back(
        std::abs(series.Worsening(result.candidate().median(), value)));
  }
  const double far = std::max(
      2.0,
      10 * std::min(stats::Median(gaps.base), stats::Median(gaps.candidate)));
  const auto beyond = [&](v1::Side side, double limit) -> size_t {
    return std::ranges::count_if(gaps.Of(side),
                                 [&](double gap) { return gap > limit; });
  };
  const size_t launches = gaps.base.size();
  for (const v1::Side side : {v1::SIDE_BASE, v1::SIDE_CANDIDATE}) {
    const bool base = side == v1::SIDE_BASE;
    const size_t many = beyond(side, far);
    const size_t few = beyond(base ? v1::SIDE_CANDIDATE : v1::SIDE_BASE, far);
    const bool often = many >= 3 * few + 2 && 8 * many >= launches;
    if (!often && (few > 0 || beyond(side, 5 * far) == 0)) continue;
    result.add_warnings(absl::StrFormat(
        "the tails differ: %d of the %s's %d launches lie far from its median, "
        "against %d on the other side; the verdict is about the typical launch",
        many, base ? "base" : "candidate", launches, few));
  }
}

// Converts a `slowdown` from the rule's terms to a true fraction of the base.
// The two differ only if the absolute margin exceeds the relative one.
double AsFractionOfBase(double slowdown, const Series& series, const Rule& rule,
                        const v1::Result& result) {
  const double base = result.base().median();
  const double margin = series.tolerance.absolute_margin;
  if (base <= 0 || margin <= rule.margin * base) return slowdown;
  return std::log1p(slowdown) / std::log1p(rule.margin) * margin / base;
}

bool Varies(const std::vector<double>& values) {
  return std::ranges::min(values) != std::ranges::max(values);
}

std::string WhatWouldDecide(const Series& series, const Rule& rule,
                            Cutoff cutoff) {
  if (2 * rule.blur >= rule.required) {
    return absl::StrCat(
        series.tolerance.resolution > 0 ? "its `resolution`"
                                        : "its last printed digit",
        " is too large a part of its value; ",
        series.tolerance.resolution > 0 ? "" : "print more digits, ",
        "measure more work in a launch, or raise `require`");
  }
  if (cutoff == Cutoff::kDisturbance) return "end the disturbance";
  const char* limit = cutoff == Cutoff::kBudget ? "`budget`" : "`max_blocks`";
  const double pairs =
      static_cast<double>(series.pairs.count) + PairsToGo(series.pairs, rule);
  if (pairs > kBlockPairs * kMaxBlocks) {
    return absl::StrCat("a larger ", limit,
                        " will hardly decide it at this noise, so quieten the "
                        "machine, gate on cpu_time, or raise `require`");
  }
  return absl::StrCat(series.pairs.count < 2 ? "at least " : "about ",
                      Count(std::ceil(pairs), "pair"),
                      " would decide it, so raise ", limit);
}

}  // namespace

v1::Result OneSidedResult(const Series& series, v1::Verdict verdict) {
  v1::Result result = NewResult(series, verdict);
  if (!series.alone.empty())
    SetValues(series.alone, *result.mutable_candidate());
  return result;
}

v1::Result PairedResult(const Series& series, const Rule& rule,
                        v1::Verdict verdict) {
  const Pairs& pairs = series.pairs;
  v1::Result result = OneSidedResult(series, verdict);
  result.set_pairs(pairs.count);
  result.set_blocks((pairs.count + kBlockPairs - 1) / kBlockPairs);
  result.set_fresh(series.fresh);
  if (verdict == v1::VERDICT_INCONCLUSIVE) {
    result.set_unsafe(!RulesOutRequired(pairs, rule));
    result.mutable_differences()->Assign(pairs.kept.begin(), pairs.kept.end());
  }
  if (series.counted.base.empty()) return result;
  SetValues(series.counted.base, *result.mutable_base());
  SetValues(series.counted.candidate, *result.mutable_candidate());
  SetChange(series, rule, result);
  if (!series.gates) return result;

  const std::optional<double> ruled_out =
      verdict == v1::VERDICT_IMPROVED ? 0 : RuledOut(pairs, rule);
  if (ruled_out)
    result.set_ruled_out(AsFractionOfBase(*ruled_out, series, rule, result));
  result.set_require(
      AsFractionOfBase(series.tolerance.require, series, rule, result));
  WarnOfTails(series, result);
  if (series.tolerance.exact &&
      (Varies(series.counted.base) || Varies(series.counted.candidate))) {
    result.add_warnings(
        "it is declared `exact`, but varies from launch to launch, so it was "
        "tested as any other metric");
  }
  return result;
}

std::string WhyUndecided(const Series& series, const Rule& rule,
                         Cutoff cutoff) {
  const std::string slowdown =
      series.tolerance.absolute_margin > 0
          ? absl::StrFormat("a slowdown of %.2g margins", rule.required)
          : absl::StrCat("a slowdown of ", Percent(series.tolerance.require));
  if (RulesOutRequired(series.pairs, rule)) {
    return absl::StrCat(slowdown,
                        " is ruled out, but it is not shown to be within the "
                        "margin of ",
                        Percent(series.tolerance.margin));
  }
  return absl::StrCat(slowdown, " is not ruled out after ",
                      Count(series.pairs.count, "pair"), ": ",
                      WhatWouldDecide(series, rule, cutoff));
}

std::string Percent(double fraction) {
  return absl::StrCat(stats::FormatNumber(100 * fraction), "%");
}

}  // namespace samerig::judge
