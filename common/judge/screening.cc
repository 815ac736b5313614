#include "common/judge/screening.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "common/base/text.h"
#include "common/judge/results.h"
#include "common/stats/screening.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"

namespace samerig::judge {
namespace {

// See PairsThreshold. Tuned on the replay benchmark, to spend some of the time
// that screening saves on catching smaller slowdowns.
constexpr double kThresholdShare = 0.7;
constexpr double kMaxThresholdMargins = 5;

bool Worse(const Series& series, const stats::Screen& screen) {
  return (screen.distance > 0) == (series.better == v1::BETTER_LOWER);
}

std::optional<stats::Screen> ScreenSeries(const Series& series) {
  if (series.history.empty() || series.level.empty() || series.alone.empty())
    return std::nullopt;
  return stats::ScreenValue(
      series.history, stats::Median(series.level), stats::Median(series.alone),
      series.tolerance.margin, series.tolerance.absolute_margin);
}

// How much worse than its level a value may be before pairs must run. Pairs
// cost only time, so this is below the limit for `suspect`. It is capped so
// that a noisy history cannot hide a large change.
double PairsThreshold(const stats::Screen& screen) {
  return std::clamp(kThresholdShare * screen.limit, screen.delta,
                    kMaxThresholdMargins * screen.delta);
}

// How much worse the value is than the branch's runs, as a share of the pairs
// threshold. A base has few values, mostly from nights that looked slow, so its
// level alone would hide some slowdowns.
double ThresholdShareByHistory(const Series& series) {
  const stats::Screen screen =
      stats::ScreenValue(series.history, stats::Median(series.history),
                         stats::Median(series.alone), series.tolerance.margin,
                         series.tolerance.absolute_margin);
  return Worse(series, screen) && screen.distance != 0
             ? std::abs(screen.distance) / PairsThreshold(screen)
             : 0;
}

// The smallest slowdown that screening rules out: the value's distance from the
// level, plus the largest of one margin, a large step between runs and one step
// of the last digit.
double RuledOut(const Series& series, const stats::Screen& screen) {
  const Rule rule(1, series.tolerance.margin, series.tolerance.require);
  const double distance =
      series.Worsening(screen.level, stats::Median(series.alone));
  const double tick =
      std::max(series.tolerance.resolution, series.last_digit.value_or(0));
  const double step = screen.delta > 0 ? screen.limit / screen.delta / 2 : 0;
  const double blur =
      std::abs(series.Worsening(screen.level, screen.level + tick));
  return rule.Fraction(std::max(distance + std::max({1.0, step, blur}), 0.0));
}

bool IsSafe(const Series& series, const stats::Screen& screen) {
  return RuledOut(series, screen) <= series.tolerance.require;
}

}  // namespace

bool CannotBeScreened(const Series& series) {
  return series.regressed || series.level.empty() ||
         series.history.size() < stats::kLevelRuns;
}

bool NeedsPairs(const Series& series) {
  const std::optional<stats::Screen> screen = ScreenSeries(series);
  return !screen || CannotBeScreened(series) || screen->flagged() ||
         !IsSafe(series, *screen) ||
         (Worse(series, *screen) &&
          std::abs(screen->distance) > PairsThreshold(*screen)) ||
         ThresholdShareByHistory(series) > 1;
}

bool NeedsMoreLaunches(const Series& series) {
  if (NeedsPairs(series)) return true;
  const stats::Screen screen = *ScreenSeries(series);
  return std::abs(screen.distance) > kThresholdShare * PairsThreshold(screen) ||
         ThresholdShareByHistory(series) > kThresholdShare;
}

v1::Result ScreenedResult(const Series& series, absl::string_view branch) {
  v1::Result result = OneSidedResult(series, v1::VERDICT_MEASURED);
  const std::string history = absl::StrCat("history on ", Quote(branch));
  const std::optional<stats::Screen> screen = ScreenSeries(series);
  if (!screen && series.unconvertible_history_unit) {
    result.set_verdict(v1::VERDICT_INCONCLUSIVE);
    result.set_unsafe(true);
    result.set_reason(absl::StrCat(
        "its ", history, " is in ", Quote(*series.unconvertible_history_unit),
        ", which does not convert to ", Quote(series.unit), "; give a --base"));
  } else if (!screen) {
    result.add_warnings(absl::StrCat(
        "not screened: it has no ", history,
        series.history.empty() ? " yet" : " under this workload and driver"));
  }
  if (!screen) return result;

  result.set_screened(true);
  const double change = result.candidate().median() / screen->level - 1;
  if (screen->level > 0 && std::isfinite(change)) result.set_change(change);
  if (const double size = RuledOut(series, *screen); std::isfinite(size)) {
    result.set_ruled_out(size);
  }
  result.set_unsafe(!IsSafe(series, *screen));
  if (screen->flagged() && Worse(series, *screen)) {
    result.set_verdict(v1::VERDICT_SUSPECT);
    result.set_reason(absl::StrCat(
        stats::FormatValue(result.candidate().median(), series.unit,
                           screen->level),
        " is far from the ", stats::FormatValue(screen->level, series.unit),
        " of its ", history, ", and no base has confirmed it"));
  } else if (result.unsafe()) {
    result.set_verdict(v1::VERDICT_INCONCLUSIVE);
    result.set_reason(
        absl::StrCat("its ", history,
                     " is too noisy or too coarse to rule out a slowdown of ",
                     Percent(series.tolerance.require), "; give a --base"));
  } else if (std::abs(screen->distance) <= screen->delta) {
    result.set_verdict(v1::VERDICT_UNCHANGED);
  }
  if (series.history.size() < stats::kHistoryRuns) {
    result.add_warnings(absl::StrFormat(
        "its %s has only %s; screening is less sure with fewer than %d",
        history, Count(series.history.size(), "run"), stats::kHistoryRuns));
  }
  return result;
}

}  // namespace samerig::judge
