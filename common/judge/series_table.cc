#include "common/judge/series_table.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "common/base/built_in_metrics.h"
#include "common/base/text.h"
#include "common/judge/comparison.h"
#include "common/stats/units.h"

namespace samerig::judge {
namespace {

// The index of the first of the built-in samples, which end a launch's list.
int FirstBuiltIn(const v1::Launch& launch) {
  std::vector<absl::string_view> names(kBuiltInMetrics.begin(),
                                       kBuiltInMetrics.end());
  int first = launch.samples_size();
  while (first > 0 &&
         std::erase(names, launch.samples(first - 1).metric()) > 0) {
    --first;
  }
  return first;
}

// The settings of the sample's metric. If several have its name, the one with
// the sample's label wins.
const v1::MetricSpec& SpecOf(const v1::JobSpec& job, const v1::Sample& sample,
                             bool built_in) {
  const v1::MetricSpec* found = nullptr;
  for (const v1::MetricSpec& spec : job.metrics()) {
    if (spec.name() != sample.metric()) continue;
    if (built_in && !spec.regex().empty()) continue;
    if (found == nullptr ||
        absl::StrReplaceAll(spec.label(), {{"${metric}", spec.name()}}) ==
            sample.benchmark()) {
      found = &spec;
    }
  }
  return found != nullptr ? *found : v1::MetricSpec::default_instance();
}

Series NewSeries(const v1::JobSpec& job, const v1::Sample& sample,
                 bool built_in) {
  const v1::MetricSpec& spec = SpecOf(job, sample, built_in);
  Series series;
  series.metric = sample.metric();
  series.built_in = built_in;
  series.unit = spec.unit().empty() ? sample.unit() : spec.unit();
  // Units of time get one standard spelling. Other units keep the user's.
  if (stats::ConvertUnit(1, series.unit, "s").ok()) {
    series.unit = stats::NormalUnit(series.unit);
  }
  series.better =
      spec.better() != v1::BETTER_UNSPECIFIED ? spec.better() : sample.better();
  series.tolerance = {
      .margin = spec.has_margin() ? spec.margin() : job.margin(),
      .absolute_margin = spec.absolute_margin(),
      .resolution = spec.resolution(),
      .exact = spec.exact()};
  series.tolerance.require =
      Required(job.require(), series.tolerance.margin, spec.absolute_margin());
  return series;
}

// If the unit is not a known one, guesses from the words in the unit, or in the
// metric's name when there is no unit.
bool IsTimeOrRate(const Series& series) {
  static const RE2 kWords(
      "(?i)time([^os]|$)|latency|duration|elapsed|throughput|bandwidth|speed|"
      "(^|[^a-z])([nmu]?s|secs?|seconds?|cycles|ticks|clocks|bw)([^a-z]|$)");
  return stats::IsTimeOrRate(series.unit) ||
         RE2::PartialMatch(series.unit.empty() ? series.metric : series.unit,
                           kWords);
}

// Names the new result that `lost` most likely became, if there is one.
std::string RenameHint(const Series& lost,
                       const std::vector<const Series*>& added) {
  const auto likeness = [&](const std::string& label) {
    const std::string& old = lost.label;
    return (std::mismatch(old.begin(), old.end(), label.begin(), label.end())
                .first -
            old.begin()) +
           (std::mismatch(old.rbegin(), old.rend(), label.rbegin(),
                          label.rend())
                .first -
            old.rbegin());
  };
  const Series* best = nullptr;
  for (const Series* series : added) {
    if (series->metric == lost.metric &&
        (best == nullptr || likeness(series->label) > likeness(best->label))) {
      best = series;
    }
  }
  if (best == nullptr) return "";
  return absl::StrCat("; if it was renamed to the new ", Quote(best->label),
                      ", run: samerig alias ", ShellQuote(lost.label), " ",
                      ShellQuote(best->label));
}

std::vector<double> InUnit(
    const google::protobuf::RepeatedField<double>& values,
    const std::string& unit, Series& series) {
  std::vector<double> usable;
  for (const double value : values) {
    const absl::StatusOr<double> converted =
        stats::ConvertUnit(value, unit, series.unit);
    if (!converted.ok()) series.unconvertible_history_unit = unit;
    if (converted.ok() && std::isfinite(*converted))
      usable.push_back(*converted);
  }
  return usable;
}

}  // namespace

std::string SeriesTable::Renamed(const std::string& label) const {
  const std::string* name = &label;
  for (size_t hops = 0; hops <= aliases_.size(); ++hops) {
    const auto alias = aliases_.find(*name);
    if (alias == aliases_.end()) return *name;
    name = &alias->second;
  }
  return label;  // A cycle renames nothing.
}

void SeriesTable::Add(std::span<const v1::Launch* const> launches) {
  const auto has_both = [&] {
    return launched(v1::SIDE_BASE) && launched(v1::SIDE_CANDIDATE);
  };
  const bool had_both = has_both();
  for (Series& series : series_) series.latest = {};
  // The base goes first, so that a result's unit does not depend on the random
  // order of the launches.
  for (const v1::Side side : {v1::SIDE_BASE, v1::SIDE_CANDIDATE}) {
    for (const v1::Launch* launch : launches) {
      if (launch->side() != side) continue;
      const Row row = Read(*launch);
      CheckPresence(*launch, row);
      for (size_t i = 0; i < row.size(); ++i) {
        if (!series_[i].failed && row[i]) {
          series_[i].latest.Of(side).push_back(*row[i]);
        }
      }
    }
  }
  if (!had_both && has_both()) CheckCandidateHasAll();
}

void SeriesTable::CheckPossible() {
  for (Series& series : series_) {
    if (!series.gates || series.tolerance.absolute_margin > 0) continue;
    for (const v1::Side side : {v1::SIDE_CANDIDATE, v1::SIDE_BASE}) {
      for (const double value : series.latest.Of(side)) {
        if (value > -series.tolerance.resolution || series.failed ||
            !IsTimeOrRate(series))
          continue;
        Fail(series, side, v1::Failure::KIND_OUTPUT,
             absl::StrCat("is ", stats::FormatValue(value, series.unit),
                          ", which no time or rate can be; if its timer is "
                          "that coarse, declare its `resolution` or an "
                          "`absolute_margin`"));
      }
    }
  }
}

SeriesTable::Row SeriesTable::Read(const v1::Launch& launch) {
  Row row(series_.size());
  const int first_built_in = FirstBuiltIn(launch);
  for (int i = 0; i < launch.samples_size(); ++i) {
    const v1::Sample& sample = launch.samples(i);
    const bool built_in = i >= first_built_in;
    const std::optional<size_t> index = Find(sample, built_in, launch.side());
    if (!index) continue;
    row.resize(series_.size());
    Series& series = series_[*index];
    // A built-in never stands in for a parsed result of the same name.
    if (series.failed || built_in != series.built_in) continue;
    if (row[*index]) {
      Fail(series, launch.side(), v1::Failure::KIND_OUTPUT,
           "is given twice in one launch; give each result its own label, as "
           "with ${row}, and let no alias join two of them");
      continue;
    }
    row[*index] = Convert(sample, launch.side(), series);
    series.total_memory =
        built_in && series.metric == "peak_memory" && launch.total_memory();
  }
  return row;
}

std::optional<size_t> SeriesTable::Find(const v1::Sample& sample, bool built_in,
                                        v1::Side side) {
  const std::string label = Renamed(sample.benchmark());
  const auto known = index_.find({label, sample.metric()});
  if (known != index_.end()) return known->second;
  if (!built_in && ++parsed_ > kMaxResults) {
    if (!std::exchange(overflowed_, true)) {
      failures_.Add(job_.name(), side, v1::Failure::KIND_OUTPUT,
                    absl::StrFormat("the benchmark gives more than %d results; "
                                    "split it, or have it print fewer",
                                    kMaxResults));
    }
    return std::nullopt;
  }
  Series& series = series_.emplace_back(NewSeries(job_, sample, built_in));
  series.label = label;
  return index_[{series.label, series.metric}] = series_.size() - 1;
}

std::optional<double> SeriesTable::Convert(const v1::Sample& sample,
                                           v1::Side side, Series& series) {
  const v1::MetricSpec& spec = SpecOf(job_, sample, series.built_in);
  // A bare number is in the declared unit.
  const std::string& unit = sample.unit().empty() ? spec.unit() : sample.unit();
  const absl::StatusOr<double> value =
      stats::ConvertUnit(sample.value(), unit, series.unit);
  std::string problem;
  if (!std::isfinite(sample.value())) {
    problem = absl::StrCat("is ", sample.value(), ", not a finite number");
  } else if (!value.ok()) {
    problem = absl::StrCat("cannot be compared: ", value.status().message());
  } else if (spec.better() == v1::BETTER_UNSPECIFIED &&
             sample.better() != series.better) {
    problem =
        "does not have the same direction in every launch; declare its "
        "`better` under `metrics`";
  } else {
    if (sample.last_digit() > 0 && !series.tolerance.exact) {
      // A launch that prints 1.50 as 1.5 is no coarser than the others.
      const double digit =
          stats::ConvertUnit(sample.last_digit(), unit, series.unit)
              .value_or(0);
      series.last_digit = std::min(digit, series.last_digit.value_or(digit));
    }
    return *value;
  }
  Fail(series, side, v1::Failure::KIND_OUTPUT, problem);
  return std::nullopt;
}

void SeriesTable::CheckPresence(const v1::Launch& launch, const Row& row) {
  const v1::Side side = launch.side();
  const bool base = side == v1::SIDE_BASE;
  const bool first = (base ? base_launches_ : candidate_launches_)++ == 0;
  for (size_t i = 0; i < row.size(); ++i) {
    Series& series = series_[i];
    bool& expected = base ? series.on_base : series.on_candidate;
    if (first) expected = row[i].has_value();
    if (series.failed || expected == row[i].has_value()) continue;
    if (base) failures_.MarkBaseFlaky();
    if (failures_.Explains(series.label, side)) {
      series.failed = true;
      continue;
    }
    Fail(series, side, v1::Failure::KIND_MISSING,
         absl::StrFormat("is %s launch %d, but was %s the %s's first launch; "
                         "every launch must give the same results",
                         expected ? "absent from" : "in", launch.index(),
                         expected ? "in" : "absent from", SideName(side)));
  }
}

// Parsers number tests that share a name in order, as `NAME` and `NAME #2`. If
// the candidate adds one, its `NAME` may not be the base's, so that fails.
void SeriesTable::CheckNumberedDuplicate(const Series& added) {
  static const RE2 kNumber(" #[0-9]+");
  std::string label = added.label;
  if (!RE2::Replace(&label, kNumber, "")) return;
  const auto first = index_.find({label, added.metric});
  if (first == index_.end() || !series_[first->second].paired()) return;
  Fail(series_[first->second], v1::SIDE_CANDIDATE, v1::Failure::KIND_OUTPUT,
       "names more tests in the candidate than in the base, so they cannot be "
       "matched; give each test a name of its own");
}

void SeriesTable::CheckCandidateHasAll() {
  std::vector<const Series*> added;
  for (const Series& series : series_) {
    if (series.on_candidate && !series.on_base) added.push_back(&series);
  }
  for (const Series* extra : added) CheckNumberedDuplicate(*extra);
  for (Series& series : series_) {
    if (series.failed || series.on_candidate) continue;
    if (failures_.Explains(series.label, v1::SIDE_CANDIDATE)) {
      series.failed = true;
      continue;
    }
    Fail(series, v1::SIDE_CANDIDATE, v1::Failure::KIND_MISSING,
         absl::StrCat("is given by the base, but not by the candidate",
                      RenameHint(series, added)));
  }
}

void SeriesTable::SetHistories(const std::vector<v1::Baseline>& baselines) {
  for (const v1::Baseline& baseline : baselines) {
    const std::string label = Renamed(baseline.benchmark());
    const auto known = index_.find({label, baseline.metric()});
    if (known == index_.end() &&
        !failures_.Explains(label, v1::SIDE_CANDIDATE)) {
      Series& gone = missing_.emplace_back();
      gone.label = label;
      gone.metric = baseline.metric();
    }
    if (known == index_.end()) continue;
    Series& series = series_[known->second];
    series.baseline = baseline.build();
    series.regressed = baseline.regressed();
    series.history = InUnit(baseline.values(), baseline.unit(), series);
    series.level = InUnit(baseline.base_values(), baseline.unit(), series);
  }
}

void SeriesTable::FailMissing() {
  std::vector<const Series*> added;
  for (const Series& series : series_) {
    if (series.gates && series.history.empty()) added.push_back(&series);
  }
  for (Series& series : std::exchange(missing_, {})) {
    Fail(series, v1::SIDE_CANDIDATE, v1::Failure::KIND_MISSING,
         absl::StrCat("was given by earlier runs on ", Quote(job_.against()),
                      ", but not by the candidate", RenameHint(series, added)));
  }
}

void SeriesTable::Fail(Series& series, v1::Side side, v1::Failure::Kind kind,
                       absl::string_view problem) {
  series.failed = true;
  failures_.Add(series.label, side, kind,
                absl::StrCat("the metric ", Quote(series.metric), " of ",
                             Quote(series.label), " ", problem));
}

}  // namespace samerig::judge
