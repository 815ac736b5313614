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
#include "coordinator/report/headline.h"
#include "coordinator/report/names.h"
#include "coordinator/report/next_steps.h"
#include "coordinator/report/ranking.h"
#include "coordinator/report/text_table.h"

namespace samerig::report {
namespace {

// A report with more lines than this scrolls its headline off the screen, so
// the headline is repeated at the end.
constexpr int kScreenLines = 30;
constexpr size_t kSubjectsShown = 5;
constexpr size_t kNextStepsShown = 3;

Tone ToneOf(judge::Severity severity) {
  switch (severity) {
    case judge::Severity::kRegressed:
      return Tone::kBad;
    case judge::Severity::kBlocking:
    case judge::Severity::kSuspect:
      return Tone::kWarning;
    case judge::Severity::kImproved:
      return Tone::kGood;
    case judge::Severity::kNotGating:
      return Tone::kFaint;
    default:
      return Tone::kPlain;
  }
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
         {Failures(), Ranking(), Results(), Means(),
          Section("Undecided", Notices(model_.reasons)),
          Section("Warnings", Notices(model_.warnings)), Skipped(), Next(),
          Footer()}) {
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
    const int code = judge::ExitCode(batch.outcome());
    const bool open = code == 4 || batch.outcome() == v1::OUTCOME_RUNNING;
    const Tone tone = code == 0 ? Tone::kGood
                      : open    ? Tone::kWarning
                                : Tone::kBad;
    const auto [outcome, claim] = HeadlineOf(model_);
    return absl::StrCat(Paint(outcome, tone, style_.color), ": ", claim, "\n");
  }

  std::string Remarks() const {
    const std::string& name = model_.batch.spec().name();
    std::string text =
        Indent(absl::StrCat(BatchName(model_.batch.id()),
                            name.empty() ? "" : " (" + name + ")", ": ",
                            Tally(model_)),
               "  ");
    for (const std::string& remark : model_.remarks)
      text += Indent(remark, "  ");
    return text;
  }

  std::string Failures() const {
    std::vector<std::string> causes;
    for (const Cause& cause : model_.causes) {
      const v1::Failure& first = *cause[0].failure;
      std::string title = Printable(KindText(first));
      if (!judge::FailsBatch(first))
        absl::StrAppend(&title, " (allowed: ", Printable(first.allowed()), ")");
      std::string text = absl::StrCat(
          "  ",
          Paint(title, judge::FailsBatch(first) ? Tone::kBad : Tone::kWarning,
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

  std::string Ranking() const {
    const auto cells = RankingCells(RankVariants(model_));
    if (cells.empty()) return "";
    TextTable table(cells[0]);
    for (const auto& row : std::span(cells).subspan(1)) table.Add(row);
    return Section("Variants, the best first (above 0 is worse than the base)",
                   table.Render(style_.color, "  "));
  }

  std::string Results() const {
    TextTable table({"benchmark", "metric", "target", "variant", ">base",
                     ">candidate", ">change", "interval", ">rules out",
                     "verdict"});
    for (const Row& row : ByImportance(model_.rows)) {
      if (IsIncidental(row) && !style_.all) continue;
      const v1::Result& result = *row.result;
      table.Add({result.benchmark(), result.metric(),
                 Target(row.job->spec().target()), result.variant(),
                 MedianText(result, result.base()),
                 MedianText(result, result.candidate()), ChangeText(result),
                 Interval(result), RuledOutText(result), VerdictText(result)},
                ToneOf(row.severity));
    }
    return table.Render(style_.color);
  }

  std::string Means() const {
    // With fewer than two results, a mean would add nothing.
    if (std::ranges::count_if(model_.rows, [](const Row& row) {
          return row.result->gates() && row.result->has_change();
        }) < 2) {
      return "";
    }
    TextTable table({"", "", "", "", ""});
    for (const Summary& summary : model_.summaries) {
      if (!summary.mean) continue;
      table.Add({summary.whole_target ? "all" : summary.suite, summary.group,
                 Target(summary.target), summary.variant, MeanText(summary)},
                summary.regressed() ? Tone::kBad : Tone::kPlain);
    }
    return Section("Geometric means (above 0 is worse)",
                   table.Render(style_.color, "  "));
  }

  // Lists each distinct text once, after the jobs or results that it applies
  // to.
  std::string Notices(const std::vector<Warning>& notices) const {
    std::string text;
    for (const Warning& notice : notices) {
      text += Indent(
          absl::StrCat(Subjects(notice.subjects), ": ", WarningText(notice)),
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

  std::string Next() const {
    const NextStepsList list =
        NextStepsOfWorst(model_, style_.all ? SIZE_MAX : kNextStepsShown);
    std::string text;
    for (const NextSteps& steps : list.shown)
      text += Indent(steps.Text(), "  ");
    if (list.more != 0)
      absl::StrAppend(&text, "  and ", list.more, " more, with --all\n");
    return Section("What next", text);
  }

  std::string Footer() const {
    const std::vector<std::string> places = MachineDescriptions(model_);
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
