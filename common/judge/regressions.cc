#include "common/judge/regressions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace samerig::judge {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

}  // namespace

const v1::Source& BaseOf(const v1::Job& job, const v1::Result& result) {
  const auto& baselines = job.outcome().baselines();
  const uint32_t position = result.baseline();
  return position > 0 && std::cmp_less_equal(position, baselines.size())
             ? baselines[static_cast<int>(position - 1)]
             : job.spec().base().build();
}

double Loss(double change, v1::Better better) {
  const double rise = change > -1 ? std::log1p(change) : -kInfinite;
  return better == v1::BETTER_HIGHER ? -rise : rise;
}

double LossOf(const v1::Result& result) {
  if (result.has_change()) return Loss(result.change(), result.better());
  if (result.verdict() == v1::VERDICT_REGRESSED) return kInfinite;
  return result.verdict() == v1::VERDICT_IMPROVED ? -kInfinite : 0;
}

bool RulesOut(const v1::Result& result, double loss) {
  if (result.verdict() == v1::VERDICT_IMPROVED) return true;
  if (result.unsafe() || LossOf(result) > loss / 2) return false;
  if (result.verdict() == v1::VERDICT_UNCHANGED) return true;
  return result.verdict() != v1::VERDICT_REGRESSED && result.has_ruled_out() &&
         std::log1p(result.ruled_out()) < loss / 2;
}

bool RegressedWithItsGroup(const v1::Batch& batch, const v1::JobSpec& job,
                           const v1::Result& result) {
  if (!result.gates() || result.base().values().empty() ||
      LossOf(result) < std::log1p(result.margin()) / 2) {
    return false;
  }
  return std::ranges::any_of(
      batch.groups(), [&](const v1::GroupVerdict& group) {
        return group.regressed() && group.target() == job.target() &&
               (group.whole_target() ||
                (group.suite() == job.suite() && group.group() == job.group()));
      });
}

void ApplyOpenRegressions(uint32_t open, v1::Batch& batch) {
  batch.set_open_regressions(open);
  if (open > 0 && (batch.outcome() == v1::OUTCOME_PASSED ||
                   batch.outcome() == v1::OUTCOME_INCONCLUSIVE)) {
    batch.set_outcome(v1::OUTCOME_REGRESSED);
  }
}

}  // namespace samerig::judge
