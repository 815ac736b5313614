// The report for a pull request.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdint>
#include <set>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/display.h"
#include "coordinator/report/fitted_text.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/names.h"
#include "coordinator/report/next_steps.h"
#include "coordinator/report/ranking.h"

namespace samerig::report {
namespace {

// Under every stated limit of a GitHub comment, with room for a CI job's
// marker.
constexpr size_t kCommentBytes = 65'000;
constexpr size_t kTextBytes = 400;
constexpr size_t kCommandBytes = 2'000;
constexpr size_t kNamesShown = 5;
constexpr size_t kNextStepsShown = 10;
constexpr size_t kPlacesShown = 20;

// When the report must shrink, rows of the later ranks are dropped first.
enum Rank {
  kHeadline,
  kContext,
  kFailure,
  kBlocking,
  kNextSteps,
  kImproved,
  kNotice,
  kGroup,
  kUndecided,
  kQuiet,
  kNotGating
};

Rank RankOf(const Row& row) {
  if (row.severity <= judge::Severity::kSuspect) return kBlocking;
  if (row.severity == judge::Severity::kImproved) return kImproved;
  if (row.severity == judge::Severity::kInconclusive) return kUndecided;
  return row.severity == judge::Severity::kNotGating ? kNotGating : kQuiet;
}

absl::string_view OutcomeEmoji(const Model& model) {
  const v1::Outcome outcome = model.batch.outcome();
  const bool suspect = std::ranges::any_of(model.rows, [](const Row& row) {
    return row.result->verdict() == v1::VERDICT_SUSPECT;
  });
  if (outcome == v1::OUTCOME_PASSED) return suspect ? "⚠️" : "✅";
  if (outcome == v1::OUTCOME_RUNNING) return "⏳";
  return outcome == v1::OUTCOME_INCONCLUSIVE ? "⚠️" : "❌";
}

std::string TableRow(const std::vector<std::string>& cells) {
  return absl::StrCat("| ", absl::StrJoin(cells, " | "), " |\n");
}

class MarkdownWriter {
 public:
  MarkdownWriter(const Model& model, const Style& style, bool full)
      : model_(model),
        style_(style),
        full_(full),
        several_targets_(HasSeveralTargets(model)) {}

  std::string Write() {
    Headline();
    Failures();
    const std::vector<Row> rows = ByImportance(model_.rows);
    Ranking();
    ResultsSection("Regressions", rows, {judge::Severity::kRegressed});
    Next();
    RegressedGroups();
    ResultsSection("Undecided", rows,
                   {judge::Severity::kBlocking, judge::Severity::kSuspect});
    ResultsSection("Improvements", rows, {judge::Severity::kImproved});
    Notices("Warnings", model_.warnings);
    Groups();
    Skipped();
    Context();
    return text_.Fit(full_ ? SIZE_MAX : kCommentBytes, [&](size_t dropped) {
      return absl::StrFormat(
          "\n%s left out to fit a comment; `samerig report %s --format "
          "markdown-full` has them all.\n",
          Count(dropped, "row"), BatchName(model_.batch.id()));
    });
  }

 private:
  // Users' text as HTML code, in which nothing is markup, a link or a mention.
  std::string CodeTag(absl::string_view text,
                      size_t max_bytes = kTextBytes) const {
    const bool cut = !full_ && text.size() > max_bytes;
    const std::string escaped =
        absl::StrReplaceAll(EscapeHtml(cut ? text.substr(0, max_bytes) : text),
                            {{"|", "&#124;"},
                             {"`", "&#96;"},
                             {"\\", "&#92;"},
                             {"*", "&#42;"},
                             {"_", "&#95;"},
                             {"~", "&#126;"},
                             {"[", "&#91;"},
                             {"]", "&#93;"},
                             {"$", "&#36;"},
                             {":", "&#58;"},
                             {"www.", "www&#46;"},
                             {"@", "&#64;<wbr>"}});
    return absl::StrCat("<code>", escaped, cut ? "…" : "", "</code>");
  }

  // Like CodeTag, but uses the shorter `code span` where that is safe in a
  // table.
  std::string Code(absl::string_view text,
                   size_t max_bytes = kTextBytes) const {
    if (text.empty()) return "";
    const std::string shown = Printable(text);
    if (shown.size() > max_bytes ||
        shown.find_first_of("`|<>@\\[&") != std::string::npos)
      return CodeTag(text, max_bytes);
    return absl::StrCat("`", shown, "`");
  }

  // Quotes a value as code unless it is plain, since a user chose its unit.
  std::string Value(const std::string& text) const {
    static const RE2 kPlain(R"([-+0-9.e]* ?[a-zA-Z/% ]{0,20})");
    return RE2::FullMatch(text, kPlain) ? text : Code(text);
  }

  std::string Names(const std::vector<std::string>& names,
                    size_t most = kNamesShown) const {
    std::vector<std::string> shown;
    for (const std::string& name : names) {
      if (full_ || shown.size() < most) shown.push_back(Code(name));
    }
    const size_t more = names.size() - shown.size();
    return absl::StrCat(absl::StrJoin(shown, ", "),
                        more == 0 ? "" : absl::StrCat(" and ", more, " more"));
  }

  std::string On(const std::string& name, const v1::Job& job) const {
    return several_targets_ ? absl::StrCat(name, " on ", job.spec().target())
                            : name;
  }

  void Headline() {
    text_.Section(
        absl::StrCat("## ", OutcomeEmoji(model_), " ",
                     HeadlineOf(model_).Text(), "\n\n", Tally(model_), "\n"),
        "", kHeadline);
    text_.Section("\n", "");
    for (const std::string& remark : model_.remarks)
      text_.Row(absl::StrCat("- ", Code(remark), "\n"), kFailure);
  }

  void Failures() {
    text_.Section(
        "\n### Failures\n\n| count | kind | cause | benchmarks "
        "|\n|--:|---|---|---|\n",
        "");
    for (const Cause& cause : model_.causes) {
      const v1::Failure& first = *cause[0].failure;
      std::vector<std::string> names;
      for (const FailureRow& row : cause)
        names.push_back(On(row.benchmark(), *row.job));
      const absl::string_view tail =
          absl::StripTrailingAsciiWhitespace(first.output_tail());
      std::string what = Code(first.detail());
      if (!tail.empty())
        absl::StrAppend(&what, "<br>", Code(tail.substr(tail.rfind('\n') + 1)));
      const bool allowed = !judge::FailsBatch(first);
      if (allowed)
        absl::StrAppend(&what, "<br>allowed: ", Code(first.allowed()));
      text_.Row(TableRow({absl::StrCat(cause.size()),
                          first.variant().empty() ? KindText(first)
                                                  : Code(KindText(first)),
                          what, Names(names)}),
                allowed ? kNotice : kFailure);
    }
  }

  std::string ResultsHead(bool with_target, bool with_verdict) const {
    return absl::StrCat(
        "| benchmark | metric |", with_target ? " target |" : "",
        " base | candidate | change | interval |",
        with_verdict ? " rules out | verdict |" : "", "\n|---|---|",
        with_target ? "---|" : "", "--:|--:|--:|---|",
        with_verdict ? "--:|---|" : "", "\n");
  }

  void AddResult(const Row& row, bool with_target, bool with_verdict) {
    const v1::Result& result = *row.result;
    const Rank rank = RankOf(row);
    const std::string change = ChangeText(result);
    std::vector<std::string> cells = {Code(LabelText(result)),
                                      Code(result.metric())};
    if (with_target) cells.push_back(Code(row.job->spec().target()));
    cells.insert(cells.end(), {Value(MedianText(result, result.base())),
                               Value(MedianText(result, result.candidate())),
                               rank <= kImproved && !change.empty()
                                   ? absl::StrCat("**", change, "**")
                                   : change,
                               Interval(result)});
    if (with_verdict) {
      cells.push_back(RuledOutText(result));
      cells.push_back(absl::StrCat(VerdictText(result),
                                   rank == kBlocking && !result.reason().empty()
                                       ? "<br>" + Code(result.reason())
                                       : ""));
    }
    text_.Row(TableRow(cells), rank);
  }

  void ResultsSection(absl::string_view title, const std::vector<Row>& rows,
                      const std::set<judge::Severity>& severities) {
    const bool with_verdict = title == "Undecided";
    text_.Section(absl::StrCat("\n### ", title, "\n\n",
                               ResultsHead(several_targets_, with_verdict)),
                  "");
    for (const Row& row : rows) {
      if (severities.contains(row.severity))
        AddResult(row, several_targets_, with_verdict);
    }
  }

  void Ranking() {
    auto cells = RankingCells(RankVariants(model_));
    if (cells.empty()) return;
    text_.Section(
        absl::StrCat(
            "\n### Variants, the best first\n\n", TableRow(cells[0]),
            TableRow(std::vector<std::string>(cells[0].size(), "---"))),
        "");
    for (std::vector<std::string>& row : std::span(cells).subspan(1)) {
      row[1] = Code(row[1]);
      text_.Row(TableRow(row), kFailure);
    }
  }

  void Next() {
    const NextStepsList list =
        NextStepsOfWorst(model_, full_ ? SIZE_MAX : kNextStepsShown);
    text_.Section("\n### What next\n\n", "");
    for (const NextSteps& steps : list.shown) {
      std::string text = absl::StrCat("- ", Code(steps.title));
      if (!steps.link.empty())
        absl::StrAppend(&text, " (", LinkHtml(steps), ")");
      for (const auto& [word, command] : steps.Commands()) {
        absl::StrAppend(&text, "\n  - ", word, ": ",
                        Code(command, kCommandBytes));
      }
      text_.Row(text + "\n", kNextSteps);
    }
    if (list.more == 0) return;
    text_.Row(absl::StrCat("- and ", list.more, " more, in `samerig report ",
                           BatchName(model_.batch.id()), " --all`\n"),
              kNextSteps);
  }

  void RegressedGroups() {
    text_.Section("\n### Groups that are worse as a whole\n\n", "");
    for (const Summary& summary : model_.summaries) {
      if (!summary.regressed()) continue;
      text_.Row(
          absl::StrCat("- ", Code(GroupName(summary)),
                       summary.mean ? ": " + MeanText(summary) : "", "\n"),
          kBlocking);
    }
  }

  void Notices(absl::string_view title, const std::vector<Warning>& notices) {
    text_.Section(absl::StrCat("\n### ", title, "\n\n"), "");
    for (const Warning& notice : notices) {
      text_.Row(absl::StrCat("- ", Names(notice.subjects), ": ",
                             Code(WarningText(notice)), "\n"),
                kNotice);
    }
  }

  void Groups() {
    if (model_.summaries.empty()) return;
    text_.Section(
        "\n### By group\n\nA geometric mean above 0 is worse. What moved is "
        "listed above.\n",
        "", kGroup);
    for (const Summary& summary : model_.summaries) {
      const std::vector<Row> rows =
          ByImportance(ShownRows(summary.rows, style_.all));
      const std::string title = absl::StrCat(
          CodeTag(GroupName(summary)), ": ", Count(rows.size(), "result"),
          summary.mean ? ", geometric mean " + MeanText(summary) : "");
      if (rows.empty() || summary.whole_target ||
          RankOf(rows.back()) <= kImproved) {
        text_.Section(absl::StrCat("\n", title, "\n"), "", kGroup);
        continue;
      }
      text_.Section(absl::StrCat("\n<details><summary>", title,
                                 "</summary>\n\n", ResultsHead(false, true)),
                    "\n</details>\n", kGroup);
      for (const Row& row : rows) {
        if (RankOf(row) > kImproved) AddResult(row, false, true);
      }
    }
  }

  void Skipped() {
    text_.Section(absl::StrCat("\n<details><summary>", model_.skipped.size(),
                               " skipped</summary>\n\n| benchmark | target | "
                               "reason |\n|---|---|---|\n"),
                  "\n</details>\n");
    for (const v1::Skip& skip : model_.skipped) {
      text_.Row(TableRow({Code(skip.benchmark()), Code(skip.target()),
                          Code(skip.reason())}),
                kQuiet);
    }
  }

  void Context() {
    const v1::Batch& batch = model_.batch;
    const std::vector<std::string> places = MachineDescriptions(model_);
    text_.Section("\n---\n", "");
    text_.Row(
        absl::StrCat("\nSamerig batch ", BatchName(batch.id()),
                     batch.spec().name().empty() ? "" : " ",
                     Code(batch.spec().name()), ": ",
                     HumanDuration(absl::Seconds(batch.machine_seconds())),
                     " of machine time", places.empty() ? "" : " on ",
                     Names(places, kPlacesShown), ".\n"),
        kContext);
    if (const std::string command = CommandToReproduce(model_);
        !command.empty()) {
      text_.Row(
          absl::StrCat("\nTo reproduce: ", Code(command, kCommandBytes), "\n"),
          kContext);
    }
  }

  const Model& model_;
  const Style& style_;
  const bool full_;
  const bool several_targets_;
  FittedText text_;
};

}  // namespace

std::string RenderMarkdown(const Model& model, const Style& style) {
  return MarkdownWriter(model, style, false).Write();
}

std::string RenderFullMarkdown(const Model& model, const Style& style) {
  return MarkdownWriter(model, style, true).Write();
}

}  // namespace samerig::report
