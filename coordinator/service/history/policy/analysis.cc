#include "coordinator/service/history/policy/analysis.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "common/base/quantity.h"
#include "common/stats/change_points.h"
#include "common/stats/summary.h"
#include "coordinator/service/history/policy/commits.h"

namespace samerig::history {
namespace {

// How far from a step its cause is looked for.
constexpr size_t kWindow = 5;
constexpr double kLeastStep = 0.01;
// Scales a median absolute deviation to an estimate of the standard deviation.
constexpr double kMadScale = 1.4826;
// A pause is a gap if it is this long, and this many times the usual one.
constexpr double kShortestGapMs = 3 * 24 * 3600e3;
constexpr double kGapFactor = 5;

struct Field {
  const char* name;
  const std::string& (v1::Point::*read)() const;
  // The value normally alternates. A lab spreads runs over similar machines, so
  // a host change is marked only when the series moves from one steady host to
  // another.
  bool rotates;
};
constexpr Field kFields[] = {{"driver", &v1::Point::driver, false},
                             {"kernel", &v1::Point::kernel, false},
                             {"host", &v1::Point::host, true},
                             {"workload", &v1::Point::workload, false}};

using Texts = absl::flat_hash_set<absl::string_view>;

void MarkField(const Field& field, v1::Series& series) {
  std::vector<absl::string_view> values;
  std::vector<int> indices;
  for (int i = 0; i < series.points_size(); ++i) {
    const std::string& value = (series.points(i).*field.read)();
    if (value.empty()) continue;
    values.emplace_back(value);
    indices.push_back(i);
  }
  Texts seen;
  for (size_t i = 1; i < values.size(); ++i) {
    seen.insert(values[i - 1]);
    if (values[i] == values[i - 1]) continue;
    const auto here = values.begin() + i;
    const Texts before(here - std::min(i, kWindow), here);
    const Texts after(here, here + std::min(values.size() - i, kWindow));
    const bool lasting = std::none_of(
        after.begin(), after.end(),
        [&](absl::string_view value) { return before.contains(value); });
    if (field.rotates ? before.size() > 1 || after.size() > 1
                      : !lasting && seen.contains(values[i])) {
      continue;
    }
    v1::EnvironmentChange& mark = *series.add_marks();
    mark.set_index(indices[i]);
    mark.set_field(field.name);
    mark.set_before(std::string(values[i - 1]));
    mark.set_after(std::string(values[i]));
  }
}

void NoteGaps(v1::Series& series) {
  std::vector<int64_t> times;
  times.reserve(series.points_size());
  for (const v1::Point& point : series.points()) {
    times.push_back(point.time_ms());
  }
  std::ranges::sort(times);
  std::vector<double> pauses;
  for (int i = 1; i < series.points_size(); ++i) {
    pauses.push_back(times[i] - times[i - 1]);
  }
  const double least =
      std::max(kShortestGapMs, kGapFactor * stats::Median(pauses));
  const auto gaps = std::count_if(pauses.begin(), pauses.end(),
                                  [&](double pause) { return pause > least; });
  if (gaps == 0) return;
  const auto longest = std::max_element(pauses.begin(), pauses.end());
  series.add_notes(absl::StrCat(
      gaps == 1 ? "a gap" : absl::StrCat(gaps, " gaps; the longest"),
      ": no run for ", HumanDuration(absl::Milliseconds(*longest)), " after ",
      FormatTime(times[longest - pauses.begin()])));
}

std::vector<double> ValuesOf(const v1::Series& series) {
  std::vector<double> values;
  values.reserve(series.points_size());
  for (const v1::Point& point : series.points())
    values.push_back(point.value());
  return values;
}

// Whether the mark explains the step. Noise, or the end of the series, can
// place a step a few points off. So a nearby mark counts too, unless all the
// points between them clearly belong on their side of the step.
bool Coincides(const stats::ChangePoint& step, size_t mark,
               std::span<const double> values) {
  const auto [first, last] = std::minmax(step.index, mark);
  if (last - first >= kWindow) return false;
  const double level = mark < step.index ? step.before : step.after;
  const double other = mark < step.index ? step.after : step.before;
  const auto between = values.subspan(first, last - first);
  return between.empty() ||
         std::any_of(between.begin(), between.end(), [&](double value) {
           return (value - level) / (other - level) > 1.0 / 3;
         });
}

v1::ChangePoint::Cause CauseOf(const v1::Series& series,
                               const v1::ChangePoint& change) {
  const v1::Point& point = series.points(change.index());
  const bool new_commit = !point.commit().empty() &&
                          !change.commit_before().empty() &&
                          !SameCommit(point.commit(), change.commit_before());
  // Both sides of a pair have the same driver and workload, so a change that
  // pairs confirmed is due to the code.
  const bool confirmed = point.has_confirmed_change() &&
                         point.confirmed_change() / change.change() >= 0.5;
  if (new_commit && (confirmed || change.environment().empty())) {
    return v1::ChangePoint::CAUSE_CODE;
  }
  for (const v1::EnvironmentChange& mark : change.environment()) {
    if (mark.field() == "workload") return v1::ChangePoint::CAUSE_WORKLOAD;
  }
  return change.environment().empty() ? v1::ChangePoint::CAUSE_UNSPECIFIED
                                      : v1::ChangePoint::CAUSE_ENVIRONMENT;
}

// Drops the steps or marks before `first`, and renumbers the rest. `list` is
// sorted by index.
template <typename List>
void CropList(List& list, uint32_t first) {
  list.erase(list.begin(), std::ranges::find_if(list, [&](const auto& each) {
               return each.index() >= first;
             }));
  for (auto& each : list) each.set_index(each.index() - first);
}

}  // namespace

void Summarize(v1::Series& series) {
  std::vector<double> values = ValuesOf(series);
  const double median = stats::Median(values);
  series.set_median(median);
  for (double& value : values) value = std::abs(value - median);
  const double spread = kMadScale * stats::Median(values) / std::abs(median);
  if (values.size() > 1 && std::isfinite(spread)) series.set_spread(spread);
  NoteGaps(series);
}

void FindMarks(v1::Series& series) {
  for (const Field& field : kFields) MarkField(field, series);
  auto& marks = *series.mutable_marks();
  std::sort(marks.pointer_begin(), marks.pointer_end(),
            [](const auto* a, const auto* b) {
              return std::pair(a->index(), a->field()) <
                     std::pair(b->index(), b->field());
            });
}

void FindChanges(v1::Series& series) {
  const std::vector<double> values = ValuesOf(series);
  stats::KnownSteps hints;
  for (int i = 1; i < series.points_size(); ++i) {
    if (series.points(i).has_confirmed_change()) hints.certain.push_back(i);
  }
  for (const v1::EnvironmentChange& mark : series.marks()) {
    hints.likely.push_back(mark.index());
  }
  for (const stats::ChangePoint& step :
       stats::FindChangePoints(values, kLeastStep, /*seed=*/1, hints)) {
    v1::ChangePoint& change = *series.add_changes();
    change.set_index(step.index);
    if (step.change) change.set_change(*step.change);
    for (const v1::EnvironmentChange& mark : series.marks()) {
      if (Coincides(step, mark.index(), values)) {
        *change.add_environment() = mark;
      }
    }
    change.set_commit_before(series.points(step.index - 1).commit());
    change.set_cause(CauseOf(series, change));
  }
}

void Crop(v1::Series& series, int first) {
  series.mutable_points()->DeleteSubrange(0, first);
  CropList(*series.mutable_marks(), first);
  CropList(*series.mutable_changes(), first);
  for (v1::ChangePoint& change : *series.mutable_changes()) {
    for (v1::EnvironmentChange& mark : *change.mutable_environment()) {
      mark.set_index(std::max<int>(static_cast<int>(mark.index()) - first, 0));
    }
  }
}

}  // namespace samerig::history
