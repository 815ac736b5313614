// The report for a terminal or a CI log.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/names.h"
#include "coordinator/report/text_table.h"

namespace samerig::report {
namespace {

// Past this the first line has left the screen, so it is repeated at the end.
constexpr int kScreenLines = 30;
constexpr size_t kSubjectsShown = 5;

Tone ToneOf(const v1::Result& result) {
  if (result.verdict() == v1::VERDICT_REGRESSED) return Tone::kBad;
  if (result.verdict() == v1::VERDICT_IMPROVED) return Tone::kGood;
  if (result.verdict() == v1::VERDICT_SUSPECT || result.unsafe())
    return Tone::kWarning;
  return result.gates() ? Tone::kPlain : Tone::kFaint;
}

class TableWriter {
 public:
  TableWriter(const Model& model, const Style& style)
      : model_(model), style_(style) {
    std::set<std::string> targets;
    for (const v1::Job& job : model.report.jobs())
      targets.insert(job.spec().target());
    several_targets_ = targets.size() > 1;
  }

  std::string Write() const {
    std::string text = Headline() + Remarks();
    for (const std::string& section :
         {Failures(), Results(), Means(),
          Section("Undecided", Notices(model_.reasons)),
          Section("Warnings", Notices(model_.warnings)), Skipped(), Footer()}) {
      if (!section.empty()) absl::StrAppend(&text, "\n", section);
    }
    if (std::ranges::count(text, '\n') > kScreenLines)
      absl::StrAppend(&text, "\n", Headline());
    return text;
  }

 private:
  std::string Target(const std::string& target) const {
    return several_targets_ ? target : "";
  }

  std::string Subject(const std::string& name, const v1::Job& job) const {
    return several_targets_ ? absl::StrCat(name, " on ", job.spec().target())
                            : name;
  }

  std::string Subjects(const std::vector<std::string>& names) const {
    if (style_.all || names.size() <= kSubjectsShown)
      return absl::StrJoin(names, ", ");
    return absl::StrCat(
        absl::StrJoin(names.begin(), names.begin() + kSubjectsShown, ", "),
        " and ", names.size() - kSubjectsShown, " more");
  }

  std::string Section(absl::string_view title, const std::string& body) const {
    if (body.empty()) return "";
    return absl::StrCat(Paint(title, Tone::kStrong, style_.color), "\n", body);
  }

  std::string Headline() const {
    const v1::Batch& batch = model_.batch;
    const int code = ExitCode(batch.outcome());
    const bool open = code == 4 || batch.outcome() == v1::OUTCOME_RUNNING;
    const Tone tone = code == 0 ? Tone::kGood
                      : open    ? Tone::kWarning
                                : Tone::kBad;
    const std::string& name = batch.spec().name();
    return absl::StrCat(
        Paint(absl::AsciiStrToUpper(Word(batch.outcome())), tone, style_.color),
        " ", BatchName(batch.id()),
        name.empty() ? "" : absl::StrCat(" (", Printable(name), ")"), ": ",
        Tally(model_), "\n");
  }

  std::string Remarks() const {
    std::string text;
    for (const std::string& remark : model_.remarks)
      text += Indent(remark, "  ");
    return text;
  }

  std::string Failures() const {
    std::vector<std::string> causes;
    for (const Cause& cause : model_.causes) {
      const v1::Failure& first = *cause[0].failure;
      std::string title = Word(first.kind());
      if (first.side() != v1::SIDE_UNSPECIFIED)
        absl::StrAppend(&title, ", ", Word(first.side()));
      if (!first.allowed().empty())
        absl::StrAppend(&title, " (allowed: ", Printable(first.allowed()), ")");
      std::string text = absl::StrCat(
          "  ",
          Paint(title, first.allowed().empty() ? Tone::kBad : Tone::kWarning,
                style_.color),
          ": ");
      if (cause.size() > 1)
        absl::StrAppend(&text, cause.size(), " with one cause\n");
      for (const FailureRow& row : cause) {
        absl::StrAppend(&text, cause.size() > 1 ? "    - " : "",
                        Printable(Subject(row.benchmark(), *row.job)), "\n");
      }
      absl::StrAppend(&text, Indent(first.detail(), "    "),
                      Indent(first.command(), "    $ "),
                      Indent(first.output_tail(), "    | "));
      causes.push_back(std::move(text));
    }
    return Section("Failures", absl::StrJoin(causes, "\n"));
  }

  std::string Results() const {
    TextTable table({"benchmark", "metric", "target", ">base", ">candidate",
                     ">change", "95% interval", "verdict"});
    for (const Row& row : ByImportance(model_.rows)) {
      if (IsIncidental(row) && !style_.all) continue;
      const v1::Result& result = *row.result;
      const double like = result.base().values().empty()
                              ? result.candidate().median()
                              : result.base().median();
      const auto value = [&](const v1::SideValues& side) {
        if (side.values().empty()) return std::string();
        return stats::FormatValue(side.median(), result.unit(), like);
      };
      table.Add(
          {result.benchmark(), result.metric(),
           Target(row.job->spec().target()), value(result.base()),
           value(result.candidate()),
           result.has_change() ? stats::FormatChange(result.change()) : "",
           Interval(result),
           absl::StrCat(Word(result.verdict()),
                        result.unsafe() ? ", unsafe" : "",
                        result.screened() ? " (screened)" : "")},
          ToneOf(result));
    }
    return table.Render(style_.color);
  }

  std::string Means() const {
    // The mean of one result is that result.
    if (std::ranges::count_if(model_.rows, [](const Row& row) {
          return row.result->gates() && row.result->has_change();
        }) < 2) {
      return "";
    }
    TextTable table({"", "", "", ">"});
    for (const Summary& summary : model_.summaries) {
      if (!summary.change) continue;
      table.Add({summary.suite, summary.group, Target(summary.target),
                 stats::FormatChange(*summary.change)});
    }
    return Section("Geometric means (above 0 is worse)",
                   table.Render(style_.color, "  "));
  }

  // Each distinct text once, under the names that it was said of.
  std::string Notices(const std::vector<Warning>& notices) const {
    std::string text;
    for (const Warning& notice : notices) {
      text += Indent(absl::StrCat(Subjects(notice.subjects), ": ", notice.text),
                     "  ");
    }
    return text;
  }

  std::string Skipped() const {
    TextTable table({"", "", ""});
    for (const v1::Skip& skip : model_.skipped)
      table.Add({skip.benchmark(), skip.target(), skip.reason()});
    return Section("Skipped", table.Render(style_.color, "  "));
  }

  std::string Footer() const {
    std::set<std::string> places;
    for (const v1::Job& job : model_.report.jobs()) {
      const v1::Fingerprint& found = job.outcome().fingerprint();
      if (found.device_model().empty()) continue;
      places.insert(absl::StrCat(job.machine(), " (", found.device_model(),
                                 found.driver().empty() ? "" : ", driver ",
                                 found.driver(), ")"));
    }
    if (places.empty()) return "";
    const std::string line = absl::StrCat(
        HumanDuration(absl::Seconds(model_.batch.machine_seconds())),
        " of machine time on ", Subjects({places.begin(), places.end()}));
    return Paint(Printable(line), Tone::kFaint, style_.color) + "\n";
  }

  const Model& model_;
  const Style& style_;
  bool several_targets_ = false;
};

}  // namespace

std::string RenderTable(const Model& model, const Style& style) {
  return TableWriter(model, style).Write();
}

}  // namespace samerig::report
