#include "coordinator/report/history_formats.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/files/content.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"
#include "coordinator/report/csv.h"
#include "coordinator/report/names.h"
#include "coordinator/report/text_table.h"

namespace samerig::report {
namespace {

constexpr size_t kSparklineWidth = 24;
// A series that varies by less than this is not stretched to the full height.
constexpr double kLeastRange = 0.05;
constexpr size_t kCommitDigits = 12;

std::string Day(const v1::Point& point) {
  return FormatTime(point.commit_time_ms()).substr(0, 10);
}

std::string Describe(const v1::EnvironmentChange& mark) {
  if (mark.field() == "workload")
    return "another command, environment, suite file or input";
  return absl::StrCat(mark.field(), " ", mark.before(), " -> ", mark.after());
}

std::string Describe(const v1::Series& series, const v1::ChangePoint& change) {
  std::string text = "a step from 0";
  if (change.has_change()) text = stats::FormatChange(change.change());
  if (change.has_change() && series.better() != v1::BETTER_UNSPECIFIED) {
    const bool up = change.change() > 0;
    text +=
        up == (series.better() == v1::BETTER_LOWER) ? " (worse)" : " (better)";
  }
  const std::string before = change.commit_before().substr(0, kCommitDigits);
  const std::string after =
      series.points(change.index()).commit().substr(0, kCommitDigits);
  absl::StrAppend(&text, ", ", CauseWord(change));
  if (change.cause() == v1::ChangePoint::CAUSE_CODE) {
    absl::StrAppend(&text, ": ", before, "..", after);
  } else if (change.environment().empty()) {
    text += before.empty() || after.empty()
                ? ": a run has no --commit"
                : absl::StrCat(": commit ", after, " ran on both sides of it");
  }
  for (const v1::EnvironmentChange& mark : change.environment()) {
    absl::StrAppend(
        &text, change.cause() == v1::ChangePoint::CAUSE_CODE ? ", with " : ": ",
        Describe(mark));
  }
  return text;
}

// Returns the cells that name a series. A device or branch that repeats the
// target is left blank, as for an import that used its run's name for all
// three.
std::vector<std::string> NameOf(const v1::Series& series,
                                const std::set<std::string>& shared) {
  const auto unless_target = [&](const std::string& text) {
    return text == series.target() ? "" : text;
  };
  return {shared.contains(series.benchmark())
              ? absl::StrCat(series.benchmark(), " (", series.suite(), ")")
              : series.benchmark(),
          series.metric(), series.target(),
          unless_target(series.device_model()), unless_target(series.branch())};
}

Json MarkJson(const v1::EnvironmentChange& mark) {
  return Json::Object({{"index", mark.index()},
                       {"field", mark.field()},
                       {"before", mark.before()},
                       {"after", mark.after()}});
}

Json ChangeJson(const v1::ChangePoint& change) {
  return Json::Object(
      {{"index", change.index()},
       {"change", Json::If(change.has_change(), change.change())},
       {"cause", CauseWord(change)},
       {"commit_before", change.commit_before()},
       {"environment", Json::List(change.environment(), MarkJson)}});
}

Json PointJson(const v1::Point& point) {
  return Json::Object(
      {{"time", Json::Time(point.time_ms())},
       {"commit", point.commit()},
       {"commit_time", Json::Time(point.commit_time_ms())},
       {"machine", point.machine()},
       {"value", point.value()},
       {"batch", Json::If(point.batch() != 0, BatchName(point.batch()))},
       {"run", point.run()},
       {"driver", point.driver()},
       {"kernel", point.kernel()},
       {"host", point.host()},
       {"workload", point.workload()}});
}

}  // namespace

std::string CauseWord(const v1::ChangePoint& change) {
  return change.cause() == v1::ChangePoint::CAUSE_UNSPECIFIED
             ? "unknown"
             : Word(change.cause());
}

std::string Sparkline(std::span<const double> values, size_t width) {
  constexpr const char* kBars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<double> levels(std::min(width, values.size()));
  if (levels.empty()) return "";
  for (size_t i = 0; i < levels.size(); ++i) {
    const size_t start = i * values.size() / levels.size();
    const size_t end = (i + 1) * values.size() / levels.size();
    levels[i] = stats::Median(values.subspan(start, end - start));
  }
  const auto [low, high] = std::minmax_element(levels.begin(), levels.end());
  const double middle = *low / 2 + *high / 2;
  const double range = std::max(*high - *low, kLeastRange * std::abs(middle));
  std::string line;
  for (const double level : levels) {
    const double height = range > 0 ? 0.5 + (level - middle) / range : 0.5;
    line += kBars[std::clamp(static_cast<int>(height * 8), 0, 7)];
  }
  return line;
}

std::vector<std::string> Events(const v1::Series& series) {
  std::multimap<uint32_t, std::string> dated;
  std::vector<std::pair<uint32_t, std::string>> explained;
  for (const v1::ChangePoint& change : series.changes()) {
    dated.emplace(change.index(), Describe(series, change));
    for (const v1::EnvironmentChange& mark : change.environment()) {
      explained.emplace_back(mark.index(), mark.field());
    }
  }
  for (const v1::EnvironmentChange& mark : series.marks()) {
    if (std::count(explained.begin(), explained.end(),
                   std::pair(mark.index(), mark.field())) == 0) {
      dated.emplace(mark.index(), Describe(mark));
    }
  }
  std::vector<std::string> lines;
  lines.reserve(dated.size() + series.notes_size());
  for (const auto& [index, text] : dated) {
    lines.push_back(absl::StrCat(Day(series.points(index)), "  ", text));
  }
  lines.insert(lines.end(), series.notes().begin(), series.notes().end());
  return lines;
}

void HistoryTable::Add(const v1::Series& series) {
  std::vector<double> values;
  for (const v1::Point& point : series.points())
    values.push_back(point.value());
  if (values.empty()) return;
  if (!rows_.empty() && rows_.back().series.benchmark() == series.benchmark() &&
      rows_.back().series.suite() != series.suite()) {
    shared_.insert(series.benchmark());
  }
  Row& row = rows_.emplace_back();
  row.series.set_benchmark(series.benchmark());
  row.series.set_suite(series.suite());
  row.series.set_metric(series.metric());
  row.series.set_target(series.target());
  row.series.set_device_model(series.device_model());
  row.series.set_branch(series.branch());
  row.figures = {
      absl::StrCat(values.size()),
      stats::FormatValue(series.median(), series.unit()),
      series.has_spread() ? absl::StrFormat("%.1f%%", 100 * series.spread())
                          : "",
      stats::FormatValue(values.back(), series.unit(), series.median()),
      Sparkline(values, kSparklineWidth)};
  row.events = Events(series);
}

std::string HistoryTable::Render(bool color) const {
  TextTable table({"benchmark", "metric", "target", "device", "branch", ">runs",
                   ">median", ">spread", ">latest", "trend"});
  for (const Row& row : rows_) {
    std::vector<std::string> cells = NameOf(row.series, shared_);
    cells.insert(cells.end(), row.figures.begin(), row.figures.end());
    table.Add(std::move(cells));
  }
  return table.empty() ? "" : table.Render(color) + EventsText();
}

// A new driver gives every series the same event, so series with the same
// events share one paragraph.
std::string HistoryTable::EventsText() const {
  std::map<std::vector<std::string>, size_t> sharing;
  std::vector<const Row*> firsts;
  for (const Row& row : rows_) {
    if (!row.events.empty() && ++sharing[row.events] == 1)
      firsts.push_back(&row);
  }
  std::string text;
  for (const Row* row : firsts) {
    std::vector<std::string> title = NameOf(row->series, shared_);
    std::erase(title, "");
    if (const size_t others = sharing[row->events] - 1; others > 0) {
      title.push_back(absl::StrCat("and ", others, " more series"));
    }
    absl::StrAppend(&text, "\n", Indent(absl::StrJoin(title, ", "), ""));
    for (const std::string& line : row->events) text += Indent(line, "  ");
  }
  return text;
}

std::string HistoryCsvHeading() {
  return CsvLine({"benchmark", "metric", "unit", "target", "device_model",
                  "branch", "time", "commit", "machine", "value", "batch",
                  "driver", "change", "cause", "suite", "commit_time"});
}

std::string HistoryCsvRows(const v1::Series& series) {
  std::string csv;
  auto change = series.changes().begin();
  for (int i = 0; i < series.points_size(); ++i) {
    const v1::Point& point = series.points(i);
    const bool steps =
        change != series.changes().end() && std::cmp_equal(change->index(), i);
    csv += CsvLine(
        {CsvText(series.benchmark()), CsvText(series.metric()),
         CsvText(series.unit()), CsvText(series.target()),
         CsvText(series.device_model()), CsvText(series.branch()),
         FormatTime(point.time_ms()), CsvText(point.commit()),
         CsvText(point.machine()), CsvNumber(point.value()),
         point.batch() != 0 ? BatchName(point.batch()) : "",
         CsvText(point.driver()),
         steps && change->has_change() ? CsvNumber(change->change()) : "",
         steps ? CauseWord(*change) : "", CsvText(series.suite()),
         FormatTime(point.commit_time_ms())});
    if (steps) ++change;
  }
  return csv;
}

Json SeriesJson(const v1::Series& series) {
  return Json::Object(
      {{"benchmark", series.benchmark()},
       {"metric", series.metric()},
       {"unit", series.unit()},
       {"better", Json::If(series.better() != 0, Word(series.better()))},
       {"target", series.target()},
       {"device_model", series.device_model()},
       {"branch", series.branch()},
       {"suite", series.suite()},
       {"group", series.group()},
       {"tags", Json::List(series.tags())},
       {"baseline",
        Json::If(
            !series.baseline().tree().empty(),
            Json::Object({{"commit", series.baseline().commit()},
                          {"digest", files::ContentOf(series.baseline())}}))},
       {"count", series.points_size()},
       {"median", series.median()},
       {"spread", Json::If(series.has_spread(), series.spread())},
       {"points", Json::List(series.points(), PointJson)},
       {"changes", Json::List(series.changes(), ChangeJson)},
       {"marks", Json::List(series.marks(), MarkJson)},
       {"notes", Json::List(series.notes())}});
}

}  // namespace samerig::report
