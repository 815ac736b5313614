// One self-contained page. It has no script, and its policy allows none.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/display.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/html.h"
#include "coordinator/report/names.h"
#include "coordinator/report/next_steps.h"
#include "coordinator/report/plots.h"
#include "coordinator/report/profile_formats.h"
#include "coordinator/report/ranking.h"

namespace samerig::report {
namespace {

constexpr absl::string_view kHead = R"html(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; --page: #f4f6f9; --card: #fff; --ink: #171c26; --faint: #5a6475; --rule: #e1e5ec;
  --panel: #f0f2f6; --bad: #b8271b; --good: #0b6e4f; --open: #875700; --link: #2459d6; --base: #1f66d1; --candidate: #d2620a; }
@media (prefers-color-scheme: dark) { :root { --page: #0d1117; --card: #161b24; --ink: #e7ebf2; --faint: #9aa5b7; --rule: #2c3442;
  --panel: #1e2530; --bad: #ff8a7d; --good: #52d3a2; --open: #edbb53; --link: #7fabff; --base: #6ea4ff; --candidate: #ffa34d; } }
body { background: var(--page); color: var(--ink); font: 14px/1.5 Inter, system-ui, sans-serif; max-width: 1180px;
  margin: 0 auto; padding: 24px clamp(10px, 3vw, 24px); overflow-wrap: anywhere; font-variant-numeric: tabular-nums; }
header, section { background: var(--card); border: 1px solid var(--rule); border-radius: 10px; padding: 6px 16px; overflow-x: auto; }
header { border-left: 5px solid; padding-block: 14px 8px; } header > * { color: var(--ink); }
h1 { font-size: 22px; line-height: 1.25; margin: 0; }
h2 { font-size: 16px; margin: 26px 0 8px; } p { margin: 8px 0; }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
table { border-collapse: collapse; width: 100%; } th { color: var(--faint); font-size: 12px; font-weight: 600; }
tbody tr, details + details { border-top: 1px solid var(--rule); }
th, td { padding: 6px 0; text-align: left; white-space: nowrap; } :is(th, td) + * { padding-left: 18px; }
td.name, td.wide { white-space: normal; min-width: 12em; } .number { text-align: right; }
pre { background: var(--panel); border-radius: 6px; font-size: 13px; margin: 8px 0; padding: 10px; white-space: pre-wrap; }
details { padding: 8px 0; } summary { cursor: pointer; }
.faint { color: var(--faint); } .regressed, .failed, .cancelled { color: var(--bad); }
.improved, .passed { color: var(--good); } .inconclusive, .suspect, .running { color: var(--open); }
svg { display: block; } details svg { margin-top: 8px; } svg text { fill: var(--faint); font-size: 12px; }
.axis { stroke: var(--faint); } .grid { stroke: var(--rule); } .margin { fill: var(--rule); }
.interval { stroke: currentColor; stroke-width: 2; } .estimate { fill: currentColor; }
.base { fill: none; stroke: var(--base); stroke-width: 1.5; } .candidate { fill: var(--candidate); }
.median { stroke-width: 1; } .median.base { stroke-dasharray: 4 3; } .median.candidate { stroke: var(--candidate); }
h3 { font-size: 14px; margin: 10px 0 0; } .flames { margin: 8px 0; overflow-x: auto; }
.flames > svg { width: 100%; min-width: 760px; height: auto; } .flames text { fill: #000; }
.plots { display: flex; flex-wrap: wrap; gap: 0 20px; max-width: 860px; }
.plots svg { overflow: visible; } .plots > :first-child { flex: 1 1 200px; min-width: 0; margin-left: 84px; }
code { background: var(--panel); border-radius: 4px; font-size: 13px; padding: 1px 4px; }
@media (max-width: 1000px) { thead, td:empty { display: none; } table, tbody { display: block; }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(6.2em, 1fr)); gap: 6px 10px; padding: 10px 0; }
  td:nth-child(n) { min-width: 0; padding: 0; text-align: left; white-space: normal; }
  td::before { content: attr(data-title); display: block; color: var(--faint); font-size: 12px; font-weight: 400; }
  td.name, td.wide, td:has(svg) { grid-column: 1 / -1; } td.name { font-weight: 600; order: -1; } td.name::before { content: none; }
  td svg { width: min(300px, 100%); } h1 { font-size: 17px; } header, section { padding-inline: 12px; }
  tbody tr:first-child { border-top: 0; } .plots > :last-child { margin-inline: auto; } }
</style>
)html";

std::string Section(absl::string_view title, const std::string& html) {
  return html.empty() ? ""
                      : absl::StrCat(Tag("h2", "", title), "\n",
                                     Tag("section", "", html), "\n");
}

std::string Paragraph(absl::string_view text, absl::string_view style = "") {
  return Tag("p", style, EscapeHtml(text));
}

std::string Message(absl::string_view text) {
  return Tag("p", "", ProseHtml(text));
}

std::string Header(const Model& model) {
  const v1::Batch& batch = model.batch;
  const std::string word = Word(batch.outcome());
  std::string about = absl::StrCat("Samerig batch ", BatchName(batch.id()));
  const auto& targets = batch.spec().targets();
  const std::string on =
      targets.empty()
          ? ""
          : absl::StrCat(targets.size() == 1 ? "target " : "targets ",
                         absl::StrJoin(targets, ", "));
  for (const std::string& part :
       {batch.spec().project(), batch.spec().name(), on, batch.spec().branch(),
        batch.spec().commit(), FormatTime(batch.submitted_ms())}) {
    if (!part.empty()) absl::StrAppend(&about, " · ", part);
  }
  const auto [outcome, claim] = HeadlineOf(model);
  std::string html = absl::StrCat(
      Tag("h1", "", absl::StrCat(Tag("span", word, outcome), ": ", claim)),
      Paragraph(Tally(model)), Paragraph(about, "faint"));
  for (const std::string& remark : model.remarks) html += Message(remark);
  return absl::StrCat(
      Tag("title", "",
          absl::StrCat(BatchName(batch.id()), " ", word, " · Samerig")),
      "</head><body>\n", Tag("header", word, html));
}

std::string Failures(const Model& model) {
  std::string html;
  for (const Cause& cause : model.causes) {
    const v1::Failure& first = *cause[0].failure;
    std::vector<std::string> names;
    for (const FailureRow& row : cause)
      names.push_back(
          absl::StrCat(row.benchmark(), " on ", row.job->spec().target()));
    std::set<std::string> targets;
    for (const FailureRow& row : cause)
      targets.insert(row.job->spec().target());
    const bool allowed = !judge::FailsBatch(first);
    const std::string output = absl::StrCat(
        first.command().empty() ? "" : "$ " + first.command() + "\n",
        first.output_tail());
    absl::StrAppend(
        &html, allowed ? "<details>" : "<details open>",
        Tag("summary", "",
            absl::StrCat(Tag("b", allowed ? "faint" : "failed",
                             absl::StrCat(cause.size(), " × ",
                                          EscapeHtml(KindText(first)))),
                         " on ", EscapeHtml(absl::StrJoin(targets, ", ")), ": ",
                         ProseHtml(first.detail()),
                         allowed
                             ? EscapeHtml(" (allowed: " + first.allowed() + ")")
                             : "")),
        Paragraph(absl::StrJoin(names, ", ")),
        output.empty() ? "" : Tag("pre", "", EscapeHtml(output, true)),
        "</details>\n");
  }
  return html;
}

bool IsCompared(const Row& row) { return !row.result->base().values().empty(); }

std::string Results(const std::vector<Row>& rows, bool with_target) {
  if (rows.empty()) return "";
  const bool compared = std::ranges::any_of(rows, IsCompared);
  const double reach = IntervalAxisLimit(rows);
  std::vector<std::string> titles = {"benchmark", "metric"};
  if (with_target) titles.emplace_back("target");
  titles.emplace_back("verdict");
  if (compared) titles.emplace_back(">base");
  titles.emplace_back(">candidate");
  if (compared) {
    titles.insert(titles.end(), {">change", ">rules out",
                                 absl::StrCat("interval, on an axis of ±",
                                              100 * reach, "%")});
  }
  HtmlTable table(titles, compared ? IntervalAxis(reach) : "");
  for (size_t i = 0; i < rows.size(); ++i) {
    const v1::Result& result = *rows[i].result;
    const std::string verdict = Word(result.verdict());
    const auto median = [&](const v1::SideValues& side) {
      return HtmlCell{"", EscapeHtml(MedianText(result, side))};
    };
    std::vector<HtmlCell> cells = {
        {"name", absl::StrCat("<a href=\"#r", i, "\">",
                              EscapeHtml(LabelText(result)), "</a>")},
        {"faint", EscapeHtml(result.metric())}};
    if (with_target)
      cells.push_back({"", EscapeHtml(rows[i].job->spec().target())});
    cells.push_back({verdict, VerdictText(result)});
    if (compared) cells.push_back(median(result.base()));
    cells.push_back(median(result.candidate()));
    if (compared) {
      cells.insert(
          cells.end(),
          {{"", result.has_change() ? Tag("b", "", ChangeText(result)) : ""},
           {"", RuledOutText(result)},
           {verdict, IntervalPlot(result, reach)}});
    }
    table.Add(cells);
  }
  return table.Html() +
         (compared ? Paragraph("A line is the interval of the change, and the "
                               "band is the margin.",
                               "faint")
                   : "");
}

std::string Next(const Model& model) {
  std::string html;
  for (const NextSteps& steps : NextStepsOfWorst(model, SIZE_MAX).shown) {
    std::string commands;
    for (const auto& [word, command] : steps.Commands())
      absl::StrAppend(&commands, EscapeHtml(command), "\n");
    absl::StrAppend(
        &html, html.empty() ? "<details open>" : "<details>",
        Tag("summary", "",
            absl::StrCat(EscapeHtml(steps.title), " ", LinkHtml(steps))),
        Tag("pre", "", commands), "</details>\n");
  }
  return html;
}

std::string Profiles(const Model& model) {
  std::string html;
  for (const v1::Job& job : model.report.jobs()) html += ProfilesHtml(job);
  return html;
}

std::string Ranking(const Model& model) {
  const auto rows = RankingCells(RankVariants(model));
  if (rows.empty()) return "";
  HtmlTable table(rows[0]);
  for (size_t i = 1; i < rows.size(); ++i) {
    std::vector<HtmlCell> cells;
    for (const std::string& cell : rows[i])
      cells.push_back({"", EscapeHtml(cell)});
    table.Add(cells);
  }
  return table.Html();
}

std::string Means(const Model& model) {
  HtmlTable table({"group", ">change and its interval"});
  for (const Summary& summary : model.summaries) {
    if (!summary.mean) continue;
    table.Add(
        {{"name", EscapeHtml(GroupName(summary))},
         {summary.regressed() ? "wide regressed" : "wide", MeanText(summary)}});
  }
  return table.Html();
}

std::string Warnings(const Model& model) {
  std::string html;
  for (const Warning& warning : model.warnings) {
    html += Tag("p", "",
                absl::StrCat(EscapeHtml(absl::StrJoin(warning.subjects, ", ")),
                             ": ", ProseHtml(WarningText(warning))));
  }
  return html;
}

std::string Launches(const std::vector<Row>& rows) {
  std::string html;
  for (size_t i = 0; i < rows.size(); ++i) {
    const v1::Result& result = *rows[i].result;
    const v1::Job& job = *rows[i].job;
    const bool moved = rows[i].severity <= judge::Severity::kImproved;
    std::string about = absl::StrCat("On ", job.machine(), " (",
                                     absl::StrJoin(job.devices(), ", "), ")");
    if (result.better() != v1::BETTER_UNSPECIFIED)
      absl::StrAppend(&about, "; ", Word(result.better()), " is better");
    if (const uint32_t disturbed = job.outcome().disturbed_blocks())
      absl::StrAppend(&about, "; ", Count(disturbed, "disturbed block"),
                      " not counted");
    about = EscapeHtml(about);
    if (!result.reason().empty())
      absl::StrAppend(&about, "; ", ProseHtml(result.reason()));
    // The id is inside <details>, so a browser opens that when a link leads
    // there.
    absl::StrAppend(
        &html, moved ? "<details open>" : "<details>",
        Tag("summary", "",
            absl::StrCat(
                Tag("b", "",
                    EscapeHtml(absl::StrCat(LabelText(result), " on ",
                                            job.spec().target()))),
                " ", EscapeHtml(result.metric()), " ",
                Tag("span", Word(result.verdict()), VerdictText(result)), " ",
                Tag("span", "faint", EscapeHtml(OneLine(result))))),
        "<div id=\"r", i, "\">", LaunchPlot(rows[i]), Tag("p", "faint", about),
        "</div></details>\n");
  }
  return html;
}

std::string Skipped(const Model& model) {
  HtmlTable table({"benchmark", "target", "reason"});
  for (const v1::Skip& skip : model.skipped) {
    table.Add({{"name", EscapeHtml(skip.benchmark())},
               {"", EscapeHtml(skip.target())},
               {"wide", ProseHtml(skip.reason())}});
  }
  return table.Html();
}

std::string Context(const Model& model) {
  const std::vector<std::string> places = MachineDescriptions(model);
  const std::string command = CommandToReproduce(model);
  return absl::StrCat(
      Paragraph(absl::StrCat(
          HumanDuration(absl::Seconds(model.batch.machine_seconds())),
          " of machine time", places.empty() ? "" : " on ",
          absl::StrJoin(places, ", "))),
      command.empty() ? "" : Tag("pre", "", EscapeHtml(command)));
}

}  // namespace

std::string RenderHtml(const Model& model, const Style& style) {
  const std::vector<Row> rows = ByImportance(ShownRows(model.rows, style.all));
  return absl::StrCat(
      kHead, Header(model), "\n", Section("Failures", Failures(model)),
      Section("Variants, the best first", Ranking(model)),
      Section("Results", Results(rows, HasSeveralTargets(model))),
      Section("Functions that gained most", Profiles(model)),
      Section("What next", Next(model)),
      Section("Geometric means (above 0 is worse)", Means(model)),
      Section("Warnings", Warnings(model)), Section("Launches", Launches(rows)),
      Section("Skipped", Skipped(model)),
      Section("Where it ran", Context(model)), "</body></html>\n");
}

}  // namespace samerig::report
