// The report for a terminal or a CI log.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/display.h"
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
      : model_(model),
        style_(style),
        several_targets_(HasSeveralTargets(model)) {}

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
      std::string title = KindText(first);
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
      table.Add(
          {result.benchmark(), result.metric(),
           Target(row.job->spec().target()), MedianText(result, result.base()),
           MedianText(result, result.candidate()), ChangeText(result),
           Interval(result), VerdictText(result)},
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
    const std::vector<std::string> places = Places(model_);
    if (places.empty()) return "";
    const std::string line = absl::StrCat(
        HumanDuration(absl::Seconds(model_.batch.machine_seconds())),
        " of machine time on ", Subjects(places));
    return Paint(Printable(line), Tone::kFaint, style_.color) + "\n";
  }

  const Model& model_;
  const Style& style_;
  const bool several_targets_;
};

}  // namespace

std::string RenderTable(const Model& model, const Style& style) {
  return TableWriter(model, style).Write();
}

}  // namespace samerig::report
