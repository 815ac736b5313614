#include "coordinator/service/history/policy/timeline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "common/judge/regressions.h"
#include "coordinator/service/history/policy/identity.h"

namespace samerig::history {

bool Earlier(const v1::BranchBuild& a, const v1::BranchBuild& b) {
  const auto order = ComparePlaces(a.place(), b.place());
  return order != 0 ? order < 0 : a.batch() < b.batch();
}

bool SamePlace(const Finding& a, const Finding& b) {
  return ComparePlaces(a.run.place(), b.run.place()) == 0;
}

std::vector<Finding> BuildTimeline(std::vector<Finding> findings) {
  std::set<uint64_t> present;
  for (const Finding& finding : findings) {
    if (!finding.missing) present.insert(finding.run.batch());
  }
  // A result that is missing under one label may be present under its alias.
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.missing && present.contains(finding.run.batch());
  });
  std::ranges::sort(findings, Earlier, &Finding::run);
  std::vector<Finding> kept;
  uint64_t first_of_later_commits = std::numeric_limits<uint64_t>::max();
  for (size_t i = findings.size(); i-- > 0;) {
    const uint64_t batch = findings[i].run.batch();
    const bool repeat = i > 0 && SamePlace(findings[i - 1], findings[i]);
    if (!repeat || batch < first_of_later_commits) {
      kept.push_back(std::move(findings[i]));
    }
    if (!repeat) {
      first_of_later_commits = std::min(first_of_later_commits, batch);
    }
  }
  std::ranges::sort(kept, [](const Finding& a, const Finding& b) {
    return a.inherited != b.inherited ? a.inherited : Earlier(a.run, b.run);
  });
  return kept;
}

double LossFrom(double level, double value, v1::Better better) {
  return level > 0 ? judge::Loss(value / level - 1, better) : 0;
}

double ValueOf(const Finding& finding) {
  return finding.result.candidate().median();
}

const Finding* LastBefore(std::span<const Finding> timeline,
                          const Finding& finding) {
  for (const Finding* each = &finding; each != timeline.data();) {
    --each;
    if (!each->missing && !SamePlace(*each, finding)) return each;
  }
  return nullptr;
}

bool RegressedUnderOtherConditions(std::span<const Finding> timeline,
                                   const Finding& finding) {
  size_t at = &finding - timeline.data();
  while (at > 0 && SamePlace(timeline[at - 1], finding)) --at;
  for (; at < timeline.size() && SamePlace(timeline[at], finding); ++at) {
    if (timeline[at].conditions != finding.conditions &&
        timeline[at].result.verdict() == v1::VERDICT_REGRESSED) {
      return true;
    }
  }
  return false;
}

const Finding& FirstWithSlowdown(std::span<const Finding> timeline,
                                 const Finding& confirmed,
                                 const Finding* settled) {
  const v1::Result& result = confirmed.result;
  const double least =
      std::max(std::log1p(result.margin()), judge::LossOf(result) / 2);
  const Finding* first = &confirmed;
  for (const Finding* each = LastBefore(timeline, confirmed); each != nullptr;
       each = LastBefore(timeline, *each)) {
    if (SameBuild(each->run.build(), confirmed.base) ||
        (settled != nullptr && each <= settled)) {
      break;
    }
    double loss = 0;
    if (SameBuild(each->base, confirmed.base) && each->result.has_change()) {
      loss = judge::LossOf(each->result);
    } else if (each->conditions == confirmed.conditions) {
      loss = LossFrom(result.base().median(), ValueOf(*each), result.better());
    }
    if (loss <= least) break;
    first = each;
  }
  return *first;
}

}  // namespace samerig::history
