#include "coordinator/report/ranking.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "common/stats/units.h"

namespace samerig::report {

std::vector<Ranked> RankVariants(const Model& model) {
  std::map<std::string, Ranked> by_name;
  for (const v1::Job& job : model.report.jobs()) {
    by_name[job.spec().candidate().variant()];
    for (const v1::SideSpec& other : job.spec().other_candidates())
      by_name[other.variant()];
  }
  std::map<std::string, std::vector<const v1::Result*>> results;
  for (const Row& row : model.rows) {
    results[row.result->variant()].push_back(row.result);
    Ranked& ranked = by_name[row.result->variant()];
    ranked.regressed += row.severity == judge::Severity::kRegressed ? 1 : 0;
    ranked.improved += row.severity == judge::Severity::kImproved ? 1 : 0;
    ranked.undecided += judge::IsUndecided(*row.result) ? 1 : 0;
  }
  for (const FailureRow& row : model.failures)
    ++by_name[row.failure->variant()].failures;
  by_name.erase("");

  std::vector<Ranked> ranking;
  for (auto& [name, ranked] : by_name) {
    ranked.variant = name;
    ranked.mean = judge::GeometricMean(results[name]);
    ranking.push_back(std::move(ranked));
  }
  std::ranges::sort(ranking, {}, [](const Ranked& ranked) {
    return std::tuple(ranked.failures > 0,
                      ranked.mean ? ranked.mean->change : HUGE_VAL,
                      ranked.variant);
  });
  return ranking;
}

std::vector<std::vector<std::string>> RankingCells(
    const std::vector<Ranked>& ranking) {
  if (ranking.empty()) return {};
  std::vector<std::vector<std::string>> cells = {
      {"rank", "variant", "geometric mean", "interval", "regressed", "improved",
       "undecided", "failures"}};
  for (const Ranked& ranked : ranking) {
    cells.push_back(
        {absl::StrCat(cells.size()), ranked.variant,
         ranked.mean ? stats::FormatChange(ranked.mean->change) : "",
         ranked.mean ? Interval(*ranked.mean) : "",
         absl::StrCat(ranked.regressed), absl::StrCat(ranked.improved),
         absl::StrCat(ranked.undecided), absl::StrCat(ranked.failures)});
  }
  return cells;
}

}  // namespace samerig::report
