// The comparisons of history_formats.h.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "common/stats/units.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/history_formats.h"
#include "coordinator/report/text_table.h"

namespace samerig::report {
namespace {

// Presents one subject against the first as a batch's report with no verdicts,
// so that the code for reports can format it.
v1::Report AsReport(const v1::CompareResponse& comparison, int subject) {
  v1::Report report;
  for (const v1::ComparisonRow& row : comparison.rows()) {
    const v1::ComparisonRow::Cell& base = row.cells(0);
    const v1::ComparisonRow::Cell& cell = row.cells(subject);
    if (!cell.has_values()) continue;
    v1::Job& job = *report.add_jobs();
    job.set_machine(cell.machine());
    v1::JobSpec& spec = *job.mutable_spec();
    spec.set_suite(row.suite());
    spec.set_name(row.benchmark());
    spec.set_group(row.group());
    spec.set_target(cell.target());
    v1::Result& result = *job.mutable_outcome()->add_results();
    result.set_benchmark(row.benchmark());
    result.set_metric(row.metric());
    result.set_unit(row.unit());
    result.set_better(row.better());
    result.set_gates(row.better() != v1::BETTER_UNSPECIFIED);
    result.set_verdict(base.has_values() ? v1::VERDICT_MEASURED
                                         : v1::VERDICT_NEW);
    if (cell.has_change()) result.set_change(cell.change());
    *result.mutable_base() = base.values();
    *result.mutable_candidate() = cell.values();
  }
  return report;
}

std::vector<std::string> CellsOf(const v1::ComparisonRow& row) {
  std::vector<std::string> cells = {row.benchmark(), row.metric(), ""};
  const v1::ComparisonRow::Cell* first = nullptr;
  for (const v1::ComparisonRow::Cell& cell : row.cells()) {
    const bool is_base = cells.size() == 3;
    if (cell.has_values() && first == nullptr) {
      first = &cell;
      cells[2] = cell.target();
    }
    if (cell.has_values() && cell.target() != cells[2]) cells[2].clear();
    cells.push_back(cell.has_values()
                        ? stats::FormatValue(cell.values().median(), row.unit(),
                                             first->values().median())
                        : "-");
    if (is_base) continue;
    cells.push_back(cell.has_change() ? stats::FormatChange(cell.change())
                                      : "");
  }
  cells.emplace_back(row.better() == v1::BETTER_HIGHER ? "higher is better"
                                                       : "");
  return cells;
}

// Returns a warning if any row compares different device models, else "".
std::string UnlikeDevices(const v1::CompareResponse& comparison) {
  std::set<std::string> unlike;
  for (const v1::ComparisonRow& row : comparison.rows()) {
    std::set<std::string> models;
    for (const v1::ComparisonRow::Cell& cell : row.cells()) {
      if (!cell.has_values()) continue;
      models.insert(cell.device_model().empty() ? "an unknown device"
                                                : cell.device_model());
    }
    if (models.size() > 1) unlike.merge(models);
  }
  if (unlike.empty()) return "";
  return absl::StrCat("These ran on different devices (",
                      absl::StrJoin(unlike, "; "),
                      "), so a change may be the device's.");
}

std::string Means(const v1::CompareResponse& comparison,
                  std::span<const std::string> names, bool color) {
  TextTable table({"", "suite", "group", "target", ">geometric mean"});
  for (size_t i = 1; i < names.size(); ++i) {
    const v1::Report report = AsReport(comparison, i);
    const Model model(report);
    for (const Summary& summary : model.summaries) {
      if (!summary.mean || summary.rows.size() < 2) continue;
      table.Add({names[i], summary.suite, summary.group, summary.target,
                 stats::FormatChange(summary.mean->change)});
    }
  }
  if (table.empty()) return "";
  return absl::StrCat("\n", table.Render(color), "A mean above 0 is worse.\n");
}

}  // namespace

std::string ComparisonTable(const v1::CompareResponse& comparison,
                            std::span<const std::string> names, bool color) {
  TextTable legend({"", ""});
  std::vector<std::string> headings = {"benchmark", "metric", "target"};
  for (size_t i = 0; i < names.size(); ++i) {
    legend.Add({names[i], comparison.subjects(i)});
    headings.push_back(">" + names[i]);
    if (i > 0) headings.emplace_back(">change");
  }
  headings.emplace_back();
  TextTable table(headings);
  for (const v1::ComparisonRow& row : comparison.rows())
    table.Add(CellsOf(row));
  std::string text = absl::StrCat(
      Indent(UnlikeDevices(comparison), ""), legend.Render(color), "\n",
      table.Render(color), Means(comparison, names, color), "\n");
  for (const std::string& note : comparison.notes()) text += Indent(note, "");
  return text;
}

Json ComparisonJson(const v1::CompareResponse& comparison,
                    std::span<const std::string> names) {
  Json results = Json::List();
  Json summaries = Json::List();
  Json skipped = Json::List();
  for (size_t i = 1; i < names.size(); ++i) {
    const v1::Report report = AsReport(comparison, i);
    const Model model(report);
    for (const Row& row : model.rows) {
      Json result = ResultJson(row);
      result.Set("subject", names[i]);
      results.Add(std::move(result));
    }
    for (const Summary& summary : model.summaries) {
      if (!summary.mean) continue;
      summaries.Add(Json::Object({{"subject", names[i]},
                                  {"suite", summary.suite},
                                  {"group", summary.group},
                                  {"target", summary.target},
                                  {"change", summary.mean->change}}));
    }
    for (const v1::ComparisonRow& row : comparison.rows()) {
      if (row.cells(i).has_values() || !row.cells(0).has_values()) continue;
      skipped.Add(Json::Object({{"subject", names[i]},
                                {"benchmark", row.benchmark()},
                                {"target", row.cells(0).target()},
                                {"reason", "absent from " + names[i]}}));
    }
  }
  return Json::Object({{"batch", Json()},
                       {"outcome", "passed"},
                       {"paired", false},
                       {"unlike_devices", !UnlikeDevices(comparison).empty()},
                       {"subjects", Json::List(names)},
                       {"descriptions", Json::List(comparison.subjects())},
                       {"notes", Json::List(comparison.notes())},
                       {"results", std::move(results)},
                       {"summaries", std::move(summaries)},
                       {"failures", Json::List()},
                       {"skipped", std::move(skipped)}});
}

}  // namespace samerig::report
