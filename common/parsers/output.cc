#include "common/parsers/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/built_in_metrics.h"
#include "common/base/status.h"
#include "common/base/substitute.h"
#include "common/base/text.h"
#include "common/parsers/lines.h"
#include "common/parsers/parser.h"
#include "common/parsers/pattern.h"
#include "common/parsers/regex_metric.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

template <typename Names>
bool Has(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// The settings for a parsed or built-in metric.
const v1::MetricSpec& SettingsOf(const v1::JobSpec& job,
                                 absl::string_view metric) {
  for (const v1::MetricSpec& settings : job.metrics()) {
    if (settings.name() == metric && settings.regex().empty()) return settings;
  }
  return v1::MetricSpec::default_instance();
}

// `row` holds `${row}` and the groups of `rows`; it is empty for a result that
// belongs to no row. If the template uses a variable that is absent, the label
// is the job's name.
std::string Label(const v1::JobSpec& job, const v1::MetricSpec& settings,
                  absl::string_view metric, Variables row) {
  const std::string& chosen =
      settings.label().empty() ? job.label() : settings.label();
  const std::string pattern = !chosen.empty() ? chosen : "${name} ${row}";
  row["name"] = job.name();
  row["metric"] = std::string(metric);
  const bool whole = std::ranges::all_of(
      VariablesIn(pattern),
      [&](const std::string& name) { return row.contains(name); });
  const std::string label(
      absl::StripAsciiWhitespace(whole ? Substitute(pattern, row) : ""));
  return label.empty() ? job.name() : label;
}

v1::Failure::Kind KindOf(const absl::Status& status) {
  return absl::IsNotFound(status) ? v1::Failure::KIND_MISSING
                                  : v1::Failure::KIND_OUTPUT;
}

// Every program executes instructions and takes cycles, so a 0 in these metrics
// means that nothing counted them.
bool IsHardwareCounter(absl::string_view metric) {
  static const LinePattern name(
      R"((?i)^(?:(?:hw|cpu|ref)[-_ ])?(?:instructions|cycles)(?::\w+)?$)");
  return name.Find(metric);
}

class Reader {
 public:
  explicit Reader(const v1::JobSpec& job) : job_(job) {}

  Readings Read(const LaunchOutput& output) {
    if (ReadsOutput(job_) && !job_.output().empty() && !output.file) {
      FailLaunch(v1::Failure::KIND_MISSING,
                 absl::StrCat("the launch wrote no file ", Quote(job_.output()),
                              "; `output` is relative to `workdir`"));
      return std::move(readings_);
    }
    const std::vector<absl::string_view> texts =
        output.file ? std::vector{*output.file}
                    : std::vector{output.out, output.err};
    for (const v1::MetricSpec& metric : job_.metrics()) {
      if (!metric.regex().empty()) ReadRegex(metric, texts);
    }
    if (!job_.parser().empty())
      ReadParsed({texts[0], output.err, output.file ? output.out : ""});
    if (job_.has_answer()) ReadAnswers(texts);
    return std::move(readings_);
  }

 private:
  void Fail(const std::string& label, v1::Failure::Kind kind,
            absl::string_view detail) {
    v1::Failure& failure = readings_.failures.emplace_back();
    failure.set_benchmark(label);
    failure.set_kind(kind);
    failure.set_detail(ValidUtf8(detail));
  }

  void FailLaunch(v1::Failure::Kind kind, absl::string_view detail) {
    Fail(BuiltInLabel(job_, ""), kind, detail);
  }

  // A value with no unit of its own is in the declared one.
  void Add(const std::string& label, const Metric& metric, double value,
           const v1::MetricSpec& settings, double last_digit = 0) {
    if (value == 0 && settings.absolute_margin() == 0 &&
        IsHardwareCounter(metric.name)) {
      Fail(label, v1::Failure::KIND_OUTPUT,
           absl::StrCat("metric ", metric.name,
                        " is 0, so this machine cannot count it; run it on one "
                        "with hardware counters, or give the metric an "
                        "`absolute_margin` if 0 can be true"));
      return;
    }
    const std::string unit = settings.unit().empty()
                                 ? metric.unit
                                 : stats::NormalUnit(settings.unit());
    const absl::StatusOr<double> converted =
        metric.unit.empty() ? value
                            : stats::ConvertUnit(value, metric.unit, unit);
    if (!converted.ok() || !std::isfinite(*converted)) {
      Fail(label, v1::Failure::KIND_OUTPUT,
           absl::StrCat("metric ", metric.name, ": ",
                        converted.ok() ? "it is too large"
                                       : converted.status().message()));
      return;
    }
    if (!taken_.emplace(label, metric.name).second) {
      if (!std::exchange(clashed_, true)) {
        Fail(label, v1::Failure::KIND_OUTPUT,
             absl::StrFormat(
                 "several results have the label %s and the metric %s; put "
                 "${row} in `label`, or choose one row with `rows`",
                 Quote(label), metric.name));
      }
      return;
    }
    v1::Sample& sample = readings_.samples.emplace_back();
    sample.set_benchmark(label);
    sample.set_metric(metric.name);
    sample.set_value(*converted);
    sample.set_unit(unit);
    if (stats::IsTimeOrRate(unit)) {
      sample.set_last_digit(stats::ConvertUnit(last_digit, metric.unit, unit)
                                .value_or(last_digit));
    }
    sample.set_better(settings.better() != v1::BETTER_UNSPECIFIED
                          ? settings.better()
                          : metric.better);
  }

  void ReadRegex(const v1::MetricSpec& metric,
                 std::span<const absl::string_view> texts) {
    const std::string label = Label(job_, metric, metric.name(), {});
    const absl::StatusOr<MatchedNumber> measure = FindMeasure(metric, texts);
    if (measure.ok()) {
      Add(label, {metric.name(), measure->unit}, measure->value, metric,
          measure->last_digit);
    } else {
      Fail(label, KindOf(measure.status()),
           absl::StrCat("metric ", metric.name(), ": ",
                        measure.status().message()));
    }
  }

  void ReadAnswers(std::span<const absl::string_view> texts) {
    absl::StatusOr<std::vector<std::string>> answers =
        FindAnswers(job_.answer(), texts);
    if (answers.ok()) {
      readings_.answers = *std::move(answers);
    } else {
      FailLaunch(KindOf(answers.status()),
                 absl::StrCat("answer: ", answers.status().message()));
    }
  }

  void ReadParsed(const ToolOutput& output) {
    const Parser* parser = FindParser(job_.parser());
    const absl::StatusOr<std::unique_ptr<RE2>> rows =
        CompilePattern(job_.rows());
    if (parser == nullptr || !rows.ok()) {
      FailLaunch(
          v1::Failure::KIND_OUTPUT,
          (rows.ok() ? CheckParser(job_.parser()) : rows.status()).message());
      return;
    }
    Report report;
    parser->parse(output, report);
    readings_.build_type = report.build_type();
    if (report.rows().empty()) {
      FailEmpty(*parser, output);
      return;
    }
    const size_t earlier = Found();
    for (const Report::Row& row : report.rows()) {
      if (const std::optional<Variables> variables = Choose(row, **rows))
        AddRow(row, *variables);
    }
    if (!report.uncounted().empty()) FailUncounted(report.uncounted());
    if (Found() > earlier) return;
    const Report::Row& first = report.rows().front();
    FailLaunch(v1::Failure::KIND_MISSING,
               absl::StrFormat("`rows` and `keep` leave none of the results; "
                               "the first row is %s, with the metrics %s",
                               Quote(first.name),
                               absl::StrJoin(first.series, ", ",
                                             [](std::string* out,
                                                const Report::Series& series) {
                                               *out += series.metric.name;
                                             })));
  }

  // The tool carries on without a hardware counter that it cannot use, so fail
  // the launch if the job names a metric that is absent.
  void FailUncounted(const std::string& complaint) {
    std::set<std::string> absent(job_.gate().begin(), job_.gate().end());
    absent.insert(job_.keep().begin(), job_.keep().end());
    for (const v1::MetricSpec& metric : job_.metrics()) {
      if (metric.regex().empty()) absent.insert(metric.name());
    }
    for (const char* built_in : kBuiltInMetrics) absent.erase(built_in);
    for (const v1::Sample& sample : readings_.samples)
      absent.erase(sample.metric());
    if (absent.empty()) return;
    FailLaunch(
        v1::Failure::KIND_MISSING,
        absl::StrCat("this machine cannot count ", absl::StrJoin(absent, ", "),
                     ": ", Quote(complaint)));
  }

  size_t Found() const {
    return readings_.samples.size() + readings_.failures.size() +
           readings_.skipped.size();
  }

  void FailEmpty(const Parser& parser, const ToolOutput& output) {
    std::string detail =
        absl::StrCat("the ", parser.name, " parser found no ", parser.expects);
    const absl::string_view results = LastLine(output.results);
    const absl::string_view messages = LastLine(output.messages);
    if (absl::StartsWith(output.results, "\xFF\xFE") ||
        absl::StartsWith(output.results, "\xFE\xFF")) {
      detail += "; the output is UTF-16, so save it as UTF-8";
    } else if (!results.empty()) {
      absl::StrAppend(&detail, "; the output ends with ", Quote(results));
      const absl::string_view first =
          LineAt(absl::StripLeadingAsciiWhitespace(output.results), 0);
      if (first.data() != results.data())
        absl::StrAppend(&detail, " and starts with ", Quote(first));
    } else {
      detail += "; the output is empty";
    }
    if (!messages.empty())
      absl::StrAppend(&detail, "; stderr ends with ", Quote(messages));
    FailLaunch(
        results.empty() ? v1::Failure::KIND_MISSING : v1::Failure::KIND_OUTPUT,
        detail);
  }

  // The variables that the row's label may use, or nullopt if the job's `rows`
  // leaves the row out.
  static std::optional<Variables> Choose(const Report::Row& row,
                                         const RE2& rows) {
    if (row.name.empty())
      return row.series.empty() ? Variables() : Variables{{"row", ""}};
    std::vector<re2::StringPiece> groups(rows.NumberOfCapturingGroups() + 1);
    if (!rows.Match(row.name, 0, row.name.size(), RE2::UNANCHORED,
                    groups.data(), static_cast<int>(groups.size())))
      return std::nullopt;
    Variables variables = {{"row", row.name}};
    for (const auto& [name, index] : rows.NamedCapturingGroups())
      variables[name] = ValidUtf8(View(groups[index]));
    return variables;
  }

  void AddRow(const Report::Row& row, const Variables& variables) {
    const std::string label =
        Label(job_, v1::MetricSpec::default_instance(), "", variables);
    if (row.failure) {
      Fail(label, v1::Failure::KIND_OUTPUT, *row.failure);
      return;
    }
    if (row.series.empty() && row.skip) {
      v1::Skip& skip = readings_.skipped.emplace_back();
      skip.set_benchmark(label);
      skip.set_target(job_.target());
      skip.set_reason(*row.skip);
    }
    for (const auto& [metric, values, flaw] : row.series) {
      const v1::MetricSpec& settings = SettingsOf(job_, metric.name);
      const bool named =
          Has(job_.gate(), metric.name) || !settings.name().empty();
      const bool kept = job_.keep().empty() ? named || !metric.on_request
                                            : Has(job_.keep(), metric.name);
      if (!kept) continue;
      const std::string own = Label(job_, settings, metric.name, variables);
      if (!values.empty()) {
        Add(own, metric, stats::Median(values), settings);
      } else if (named || metric.better != v1::BETTER_UNSPECIFIED) {
        Fail(own, v1::Failure::KIND_OUTPUT, flaw);
      }
    }
  }

  const v1::JobSpec& job_;
  Readings readings_;
  std::set<std::pair<std::string, std::string>> taken_;
  bool clashed_ = false;
};

}  // namespace

bool ReadsOutput(const v1::JobSpec& job) {
  return !job.parser().empty() || job.has_answer() ||
         std::ranges::any_of(job.metrics(), [](const auto& metric) {
           return !metric.regex().empty();
         });
}

Readings ReadLaunch(const v1::JobSpec& job, const LaunchOutput& output) {
  return Reader(job).Read(output);
}

std::string BuiltInLabel(const v1::JobSpec& job, absl::string_view metric) {
  return Label(job, SettingsOf(job, metric), metric, {});
}

absl::StatusOr<Readings> ReadWithParser(absl::string_view parser,
                                        absl::string_view bytes,
                                        const std::string& answer) {
  RETURN_IF_ERROR(CheckParser(parser));
  v1::JobSpec job;
  job.set_name(std::string(parser));
  job.set_parser(job.name());
  job.set_label("${row}");
  if (!answer.empty()) {
    RETURN_IF_ERROR(CompileOutputPattern(answer).status());
    job.mutable_answer()->set_regex(answer);
  }
  return ReadLaunch(job, {.out = bytes});
}

}  // namespace samerig::parsers
