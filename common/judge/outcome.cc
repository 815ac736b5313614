#include "common/judge/outcome.h"

#include <algorithm>
#include <cmath>

namespace samerig::judge {

int ExitCode(v1::Outcome outcome) {
  switch (outcome) {
    case v1::OUTCOME_PASSED:
      return 0;
    case v1::OUTCOME_REGRESSED:
      return 1;
    case v1::OUTCOME_INCONCLUSIVE:
      return 4;
    default:
      return 3;
  }
}

bool FailsBatch(const v1::Failure& failure) {
  return failure.allowed().empty();
}

bool HasFailed(const v1::Job& job) {
  return std::ranges::any_of(job.outcome().failures(), FailsBatch);
}

bool IsUndecided(const v1::Result& result) {
  return result.gates() && (result.verdict() == v1::VERDICT_INCONCLUSIVE ||
                            result.verdict() == v1::VERDICT_SUSPECT);
}

bool WasCompared(const v1::Result& result) {
  if (!result.gates() || result.verdict() == v1::VERDICT_NEW) return false;
  if (result.verdict() == v1::VERDICT_MEASURED) return result.screened();
  // A result that a failed launch cut short is not marked unsafe, and rules
  // nothing out.
  const bool cut_short = result.verdict() == v1::VERDICT_INCONCLUSIVE &&
                         result.require() > 0 && !result.unsafe() &&
                         !result.has_ruled_out();
  return !cut_short;
}

Severity SeverityOf(const v1::Result& result, bool strict) {
  if (!result.gates()) return Severity::kNotGating;
  if (result.verdict() == v1::VERDICT_REGRESSED) return Severity::kRegressed;
  if (result.unsafe() ||
      (strict && (IsUndecided(result) || result.base_failed()))) {
    return Severity::kBlocking;
  }
  switch (result.verdict()) {
    case v1::VERDICT_SUSPECT:
      return Severity::kSuspect;
    case v1::VERDICT_IMPROVED:
      return Severity::kImproved;
    case v1::VERDICT_INCONCLUSIVE:
      return Severity::kInconclusive;
    case v1::VERDICT_NEW:
      return Severity::kNew;
    default:
      return Severity::kQuiet;
  }
}

std::optional<double> RuledOut(std::span<const v1::Result* const> results) {
  std::optional<double> largest;
  for (const v1::Result* result : results) {
    if (!WasCompared(*result)) continue;
    if (!result->has_ruled_out()) return std::nullopt;
    largest = std::max(largest.value_or(0), result->ruled_out());
  }
  return largest;
}

std::optional<MeanChange> GeometricMean(
    std::span<const v1::Result* const> results) {
  double count = 0;
  double changes = 0;
  double lows = 0;
  double highs = 0;
  bool bounded = true;
  for (const v1::Result* result : results) {
    if (!result->gates() || !result->has_change() || result->change() <= -1)
      continue;
    const double sign = result->better() == v1::BETTER_HIGHER ? -1 : 1;
    ++count;
    changes += sign * std::log1p(result->change());
    bounded = bounded && result->has_low() && result->low() > -1;
    if (!bounded) continue;
    const auto [low, high] = std::minmax(
        {sign * std::log1p(result->low()), sign * std::log1p(result->high())});
    lows += low;
    highs += high;
  }
  if (count == 0) return std::nullopt;
  MeanChange mean = {.change = std::expm1(changes / count)};
  if (bounded) {
    mean.low = std::expm1(lows / count);
    mean.high = std::expm1(highs / count);
  }
  return mean;
}

}  // namespace samerig::judge
