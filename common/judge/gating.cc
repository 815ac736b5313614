#include "common/judge/gating.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"

namespace samerig::judge {
namespace {

bool Directed(const Series& series) {
  return series.better != v1::BETTER_UNSPECIFIED;
}

void GateByDefault(const v1::JobSpec& job, std::deque<Series>& all) {
  bool parsed = false;
  bool gated = false;
  for (Series& series : all) {
    series.gates = !series.built_in && Directed(series);
    parsed |= !series.built_in;
    gated |= series.gates;
  }
  // If the parser found no values, the benchmark failed or skipped itself, so
  // its wall time must not gate.
  if (gated || (ReadsValues(job) && !parsed)) return;
  for (Series& series : all) {
    series.gates = series.built_in && series.metric == "wall_time";
  }
}

std::string MetricNames(const std::deque<Series>& all) {
  std::set<std::string> names;
  for (const Series& series : all) {
    if (names.size() < 20) names.insert(Quote(series.metric));
  }
  return absl::StrJoin(names, ", ");
}

void GateByName(const v1::JobSpec& job, const std::string& name,
                std::deque<Series>& all, FailureList& failures) {
  const bool parsed = std::any_of(all.begin(), all.end(), [&](const Series& s) {
    return s.metric == name && !s.built_in;
  });
  bool found = false;
  bool gated = false;
  for (Series& series : all) {
    if (series.metric != name || series.built_in == parsed) continue;
    series.gates = Directed(series);
    found = true;
    gated |= series.gates;
  }
  if (found && !gated) {
    failures.Add(job.name(), v1::SIDE_CANDIDATE, v1::Failure::KIND_OUTPUT,
                 absl::StrCat("`gate` names ", Quote(name),
                              ", whose direction is unknown; declare its "
                              "`better` under `metrics`"));
  } else if (!found && !failures.Explains(job.name(), v1::SIDE_CANDIDATE)) {
    failures.Add(
        job.name(), v1::SIDE_CANDIDATE, v1::Failure::KIND_MISSING,
        absl::StrCat("`gate` names ", Quote(name),
                     ", which no launch gave; it may name ", MetricNames(all)));
  }
}

}  // namespace

bool ReadsValues(const v1::JobSpec& job) {
  return !job.parser().empty() ||
         std::any_of(job.metrics().begin(), job.metrics().end(),
                     [](const auto& spec) { return !spec.regex().empty(); });
}

void ChooseGating(const v1::JobSpec& job, std::deque<Series>& all,
                  FailureList& failures) {
  if (job.gate().empty()) GateByDefault(job, all);
  for (const std::string& name : job.gate()) {
    GateByName(job, name, all, failures);
  }
  if (job.gate_labels().empty()) return;
  const RE2 pattern(job.gate_labels(), RE2::Quiet);
  if (!pattern.ok()) {
    failures.Add(job.name(), v1::SIDE_CANDIDATE, v1::Failure::KIND_SETUP,
                 absl::StrCat("--gate ", Quote(job.gate_labels()),
                              " is not a regular expression: ",
                              Printable(pattern.error())));
  }
  for (Series& series : all) {
    series.gates = series.gates && RE2::PartialMatch(series.label, pattern);
  }
}

}  // namespace samerig::judge
