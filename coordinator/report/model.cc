#include "coordinator/report/model.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/names.h"
#include "coordinator/report/regression_formats.h"

namespace samerig::report {
namespace {

// Finds the element of `items` with a key, adding one if the key is new.
template <typename Item>
class Grouper {
 public:
  explicit Grouper(std::vector<Item>& items) : items_(items) {}
  Item& operator[](std::vector<std::string> key) {
    const auto [entry, added] = index_.emplace(std::move(key), items_.size());
    if (added) items_.emplace_back();
    return items_[entry->second];
  }

 private:
  std::vector<Item>& items_;
  std::map<std::vector<std::string>, size_t> index_;
};

// Items with equal keys keep their order.
template <typename Item, typename Key>
std::vector<Item> SortedBy(std::vector<Item> items, const Key& key) {
  std::multimap<decltype(key(items[0])), Item> sorted;
  for (Item& item : items) {
    auto place = key(item);
    sorted.emplace(place, std::move(item));
  }
  items.clear();
  for (auto& [place, item] : sorted) items.push_back(std::move(item));
  return items;
}

std::vector<const v1::Result*> ResultsOf(const std::vector<Row>& rows) {
  std::vector<const v1::Result*> results;
  results.reserve(rows.size());
  for (const Row& row : rows) results.push_back(row.result);
  return results;
}

// The key of the summary for a group, or for a whole target.
std::vector<std::string> KeyOf(const v1::GroupVerdict& group) {
  if (group.whole_target()) return {group.target(), group.variant()};
  return {group.target(), group.variant(), group.suite(), group.group()};
}

std::vector<Summary> Summarize(const std::vector<Row>& rows,
                               const v1::Batch& batch) {
  std::map<std::vector<std::string>, const v1::GroupVerdict*> tested;
  for (const v1::GroupVerdict& group : batch.groups())
    tested[KeyOf(group)] = &group;

  std::vector<Summary> summaries;
  Grouper groups(summaries);
  for (const bool whole_target : {false, true}) {
    for (const Row& row : rows) {
      const v1::JobSpec& spec = row.job->spec();
      v1::GroupVerdict group;
      group.set_target(spec.target());
      group.set_variant(row.result->variant());
      group.set_whole_target(whole_target);
      if (!whole_target) {
        group.set_suite(spec.suite());
        group.set_group(spec.group());
      }
      const auto verdict = tested.find(KeyOf(group));
      if (whole_target && verdict == tested.end()) continue;
      Summary& summary = groups[KeyOf(group)];
      if (summary.rows.empty()) {
        summary = {group.suite(), group.group(), group.target(),
                   group.variant(), whole_target};
        if (verdict != tested.end()) summary.tested = verdict->second;
      }
      summary.rows.push_back(row);
    }
  }
  for (Summary& summary : summaries) {
    summary.mean = judge::GeometricMean(ResultsOf(summary.rows));
  }
  return summaries;
}

// `text` without what differs between failures of one cause.
std::string WithoutVaryingParts(absl::string_view text, const FailureRow& row) {
  static const RE2 kAddressOrPid("0x[0-9a-fA-F]+|[0-9]{4,}");
  // As in "SubmitKernel(api=sycl Ioq=0)", a tool's own name for the benchmark.
  static const RE2 kTestName(R"(\w+\(\w+=[^()]*\))");
  static const RE2 kColor(R"(\x1b\[[0-9;]*m)");
  std::string gist(text);
  RE2::GlobalReplace(&gist, kColor, "");
  for (const std::string& name : {row.benchmark(), row.job->spec().name()}) {
    RE2::GlobalReplace(
        &gist, absl::StrCat(R"((^|\W))", RE2::QuoteMeta(name), R"((\W|$))"),
        R"(\1\2)");
  }
  RE2::GlobalReplace(&gist, kTestName, "");
  RE2::GlobalReplace(&gist, kAddressOrPid, "");
  return gist;
}

std::vector<Cause> GroupByCause(const std::vector<FailureRow>& failures) {
  std::vector<Cause> causes;
  Grouper groups(causes);
  for (const FailureRow& row : failures) {
    const v1::Failure& failure = *row.failure;
    const absl::string_view tail =
        absl::StripTrailingAsciiWhitespace(failure.output_tail());
    // Drop all digits from the last line of output, which often holds sizes and
    // times. The detail keeps its short numbers, such as an exit code.
    std::string last =
        WithoutVaryingParts(tail.substr(tail.rfind('\n') + 1), row);
    std::erase_if(last, absl::ascii_isdigit);
    groups[{Word(failure.kind()), Word(failure.side()), failure.variant(),
            failure.allowed(), WithoutVaryingParts(failure.detail(), row),
            last}]
        .push_back(row);
  }
  return SortedBy(std::move(causes), [](const Cause& cause) {
    return std::pair(!judge::FailsBatch(*cause[0].failure), -std::ssize(cause));
  });
}

// Gathers each text once, with each of its subjects once.
struct WarningCollector {
  void Add(const std::string& text, const std::string& subject);

  Grouper<Warning> groups;
  std::set<std::pair<std::string, std::string>> named;
};

void WarningCollector::Add(const std::string& text,
                           const std::string& subject) {
  Warning& warning = groups[{text}];
  warning.text = text;
  ++warning.count;
  if (named.emplace(text, subject).second) warning.subjects.push_back(subject);
}

void GatherWarnings(Model& model) {
  WarningCollector warnings = {Grouper(model.warnings)};
  WarningCollector reasons = {Grouper(model.reasons)};
  for (const v1::Job& job : model.report.jobs()) {
    for (const std::string& text : job.outcome().warnings())
      warnings.Add(text, job.spec().name());
    for (const v1::Result& result : job.outcome().results()) {
      if (result.built_in() && !result.gates()) continue;
      for (const std::string& text : result.warnings())
        warnings.Add(text, result.benchmark());
      if (result.gates() && !result.reason().empty())
        reasons.Add(result.reason(), result.benchmark());
    }
  }
}

std::vector<std::string> Remarks(const Model& model) {
  const v1::BatchSpec& spec = model.batch.spec();
  std::vector<std::string> remarks(model.batch.reasons().begin(),
                                   model.batch.reasons().end());
  if (spec.purpose() == v1::BatchSpec::PURPOSE_SECOND_LOOK) {
    remarks.push_back(absl::StrCat(
        "This is a second look at ", BatchName(spec.rerun_of()),
        ", whose verdicts stand; each look adds a chance of a false alarm."));
  }
  const size_t screened = std::ranges::count_if(model.rows, [](const Row& row) {
    return row.result->screened() && row.result->gates();
  });
  if (screened != 0) {
    remarks.push_back(absl::StrCat(
        Count(screened, "result"), screened == 1 ? " was" : " were",
        " only screened against history, and not run against a base."));
  }
  std::ranges::move(BranchNotes(model.report), std::back_inserter(remarks));
  remarks.insert(remarks.end(), spec.notes().begin(), spec.notes().end());
  return remarks;
}

std::string Bracket(double low, double high) {
  return absl::StrCat("[", stats::FormatChange(low), ", ",
                      stats::FormatChange(high), "]");
}

}  // namespace

const std::string& FailureRow::benchmark() const {
  return failure->benchmark().empty() ? job->spec().name()
                                      : failure->benchmark();
}

Model::Model(const v1::Report& report)
    : report(report),
      batch(report.batch()),
      skipped(batch.spec().skipped().begin(), batch.spec().skipped().end()) {
  for (const v1::Job& job : report.jobs()) {
    const v1::AttemptOutcome& outcome = job.outcome();
    for (const v1::Result& result : outcome.results())
      rows.push_back(
          {&job, &result, judge::SeverityOf(result, batch.spec().strict())});
    for (const v1::Failure& failure : outcome.failures())
      failures.push_back({&job, &failure});
    for (const v1::Skip& skip : outcome.skipped()) {
      skipped.push_back(skip);
      skipped.back().set_target(job.spec().target());
    }
  }
  ruled_out = judge::RuledOut(ResultsOf(rows));
  summaries = Summarize(rows, batch);
  causes = GroupByCause(failures);
  remarks = Remarks(*this);
  GatherWarnings(*this);
}

double Worsening(const v1::Result& result) {
  return result.better() == v1::BETTER_HIGHER ? -result.change()
                                              : result.change();
}

std::vector<Row> ByImportance(std::vector<Row> rows) {
  return SortedBy(std::move(rows), [](const Row& row) {
    // A change from 0 has no percentage, and is larger than any.
    const double size =
        row.result->has_change() ? std::abs(row.result->change()) : HUGE_VAL;
    return std::pair(row.severity,
                     row.severity < judge::Severity::kNew ? -size : 0);
  });
}

bool IsIncidental(const Row& row) {
  const auto aside = [](const v1::Result& result) {
    return result.built_in() && !result.gates();
  };
  return aside(*row.result) &&
         !std::ranges::all_of(row.job->outcome().results(), aside);
}

bool LaunchBelongsTo(const v1::Launch& launch, const v1::Result& result) {
  return launch.side() == v1::SIDE_BASE || launch.variant() == result.variant();
}

bool BlockCountsFor(const v1::Block& block, const v1::Result& result) {
  const bool paired = block.kind() == v1::Block::KIND_UNSPECIFIED ||
                      block.kind() == v1::Block::KIND_SHUFFLED;
  return paired && block.disturbed().empty() &&
         (block.fresh() || !result.fresh());
}

std::string Tally(const Model& model) {
  std::vector<std::string> parts;
  const auto add = [&](size_t count, absl::string_view what) {
    if (count != 0) parts.push_back(absl::StrCat(count, " ", what));
  };
  const auto add_nouns = [&](size_t count, absl::string_view noun) {
    if (count != 0) parts.push_back(Count(count, noun));
  };
  const size_t allowed = std::ranges::count_if(
      model.failures,
      [](const FailureRow& row) { return !judge::FailsBatch(*row.failure); });
  add_nouns(model.failures.size() - allowed, "failure");
  for (const v1::Verdict verdict :
       {v1::VERDICT_REGRESSED, v1::VERDICT_SUSPECT, v1::VERDICT_IMPROVED,
        v1::VERDICT_INCONCLUSIVE, v1::VERDICT_UNCHANGED, v1::VERDICT_NEW,
        v1::VERDICT_MEASURED}) {
    add(std::ranges::count_if(model.rows,
                              [&](const Row& row) {
                                return row.result->verdict() == verdict &&
                                       !IsIncidental(row);
                              }),
        Word(verdict));
  }
  add_nouns(allowed, "allowed failure");
  add(model.skipped.size(), "skipped");
  const v1::Batch& batch = model.batch;
  if (batch.done() < batch.jobs()) {
    add(batch.jobs() - batch.done(),
        absl::StrCat("of ", Count(batch.jobs(), "job"), " not finished"));
  }
  return parts.empty() ? "no results" : absl::StrJoin(parts, ", ");
}

std::string Interval(const v1::Result& result) {
  if (!result.has_low() || !result.has_high()) return "";
  return Bracket(result.low(), result.high());
}

std::string Interval(const judge::MeanChange& mean) {
  return mean.low && mean.high ? Bracket(*mean.low, *mean.high) : "";
}

}  // namespace samerig::report
