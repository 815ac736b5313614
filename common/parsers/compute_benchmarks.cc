// intel/compute-benchmarks: its CSV, with either header or none, and its table.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

Metric MetricOf(absl::string_view name, absl::string_view unit) {
  const struct {
    const char* unit;
    const char* name;
    v1::Better better;
  } kUnits[] = {{"ns", "time", v1::BETTER_LOWER},
                {"us", "time", v1::BETTER_LOWER},
                {"ms", "time", v1::BETTER_LOWER},
                {"GB/s", "bw", v1::BETTER_HIGHER},
                {"GFLOPS", "flops", v1::BETTER_HIGHER},
                {"clk", "clocks", v1::BETTER_LOWER},
                {"uJ", "energy", v1::BETTER_LOWER},
                {"W", "power", v1::BETTER_LOWER}};
  if (unit == "count" &&
      (name.empty() || absl::StrContains(name, "instructions")))
    return {"instructions", "count", v1::BETTER_LOWER};
  for (const auto& known : kUnits) {
    if (unit == known.unit)
      return {name.empty() ? known.name : std::string(name), known.unit,
              known.better};
  }
  return {name.empty() ? "value" : std::string(name), std::string(unit)};
}

// Restores a row that a spreadsheet may have saved to the tool's own format.
std::string PlainRow(absl::string_view line) {
  if (line.find_first_of(",;") == line.npos) return std::string(line);
  std::vector<std::string> cells = SplitCsv(
      line, absl::StrContains(line, ';') && absl::StrContains(line, "(api=")
                ? ';'
                : ',');
  std::erase(cells, "");
  return absl::StrJoin(cells, ",");
}

// Puts the cells of a CSV whose columns were moved back in the tool's order.
class Columns {
 public:
  // False if `line` is no header.
  bool TakeHeader(absl::string_view line, Report& report) {
    static const LinePattern header(
        R"((?i)(?:^|[,;\t" ])TestCase(?:[,;\t" ]|$))");
    static const LinePattern median(R"((?i)\b(?:Median|Mean)\b)");
    static const LinePattern usual(
        R"((?i)^"?TestCase\W+Mean\W+Median\W+StdDev\W+Min\W+Max\W+Type(?:\W+Label \[unit\])?\W*$)");
    if (!header.Find(line) || !median.Find(line)) return false;
    moved_ = !usual.Find(line);
    if (!moved_) return true;
    const size_t mark = line.find_first_of(",;\t");
    separator_ = mark == line.npos ? ',' : line[mark];
    const std::vector<std::string> names = SplitCsv(line, separator_);
    const auto find = [&](absl::string_view wanted) {
      return std::ranges::find_if(names,
                                  [&](const std::string& name) {
                                    return absl::EqualsIgnoreCase(name, wanted);
                                  }) -
             names.begin();
    };
    const ptrdiff_t absent = std::ssize(names);
    // Older versions give the label no heading.
    places_ = {find("TestCase"), find("Median"), find("Type"),
               find(find("Label [unit]") == absent ? "" : "Label [unit]")};
    if (places_[0] == absent || places_[1] == absent) {
      report.Fail("", "the header must be the tool's, or CSV with a Median",
                  line);
    }
    return true;
  }

  std::string Arrange(absl::string_view line) const {
    if (!moved_) return PlainRow(line);
    const std::vector<std::string> cells = SplitCsv(line, separator_);
    if (cells.size() < 3) return std::string(line);
    const auto cell = [&](size_t column) {
      return places_[column] < std::ssize(cells) ? cells[places_[column]] : "";
    };
    return absl::StrJoin({cell(0), cell(1), cell(1), cell(1), cell(1), cell(1),
                          cell(2), cell(3)},
                         ",");
  }

 private:
  bool moved_ = false;
  char separator_ = ',';
  // The columns of the name, the median, the type and the label.
  std::array<ptrdiff_t, 4> places_{};
};

class Reader {
 public:
  explicit Reader(Report& report) : report_(report) {}

  void Read(absl::string_view line) {
    static const LinePattern test(
        R"re(^([\w:/]+\(api=.*?\))(?:,|\s+|$)(.*))re");
    static const LinePattern other_test(
        R"(^([^,]+),((?:[^,]*,){5}\[[CG]PU\],.*|(?:[A-Z_]{4,}(?: \(API\))?,){5}.*))");
    // In the table, only a test's first metric has its name.
    static const LinePattern next_metric(R"(^(?:\S+\s+){5}\[[CG]PU\]\s)");
    static const LinePattern other_in_table(
        R"(^(.+?)\s+((?:\S+\s+){5}\[[CG]PU\]\s.*|(?:ERROR|VERIF_FAIL|KERNEL_BUILD_ERROR|MISSING_KERNEL)$))");
    if (report_.full() || columns_.TakeHeader(line, report_) ||
        ReadFailedCheck(line))
      return;
    const std::string plain = columns_.Arrange(line);
    absl::string_view row, cells;
    const bool named = test.Find(plain, {&row, &cells}) ||
                       other_test.Find(plain, {&row, &cells});
    if (!named && next_metric.Find(plain)) {
      if (last_row_.empty()) report_.Fail("", "a row has no name", line);
      AddRow(last_row_, plain, line);
    } else if (named || other_in_table.Find(plain, {&row, &cells})) {
      AddRow(std::string(row), cells, line);
    }
  }

  void Finish() {
    if (failed_check_ || !summary_.empty()) {
      report_.Fail("", "a check failed", absl::StrCat(summary_, cause_));
    }
    for (const std::string& row : begun_)
      report_.Fail(row, "the row has no median and unit", row);
  }

 private:
  // Collects the lines about a failed check, which need not stop its test. With
  // --test they are printed above the test's row, and otherwise in a summary
  // below.
  bool ReadFailedCheck(absl::string_view line) {
    static const LinePattern check(
        R"(^(?:FAILED assertion|Expected(?: equality of|:)|Value of:|Failed$|(?:Unknown )?C\+\+ exception))");
    constexpr size_t kLongest = 300;
    if (absl::StartsWith(line, "[  FAILED  ]")) {
      if (summary_.empty()) summary_ = std::string(line.substr(0, kLongest));
      return true;
    }
    const bool is_check = check.Find(line);
    if (!is_check && !absl::StartsWith(line, "value: ")) return false;
    failed_check_ |= is_check;
    if (cause_.size() < 2 * kLongest)
      absl::StrAppend(&cause_, " ", line.substr(0, kLongest));
    return true;
  }

  void AddRow(const std::string& row, absl::string_view cells,
              absl::string_view line) {
    // The mean and the median, three more figures, the type, and the label.
    static const LinePattern csv(
        R"(^[^,]*,([^,]*),(?:[^,]*,){4}([^,\[]*?) *\[([^\]]*)\]$)");
    static const LinePattern table(
        R"(^[^\s,]+\s+(\S+)\s+(?:\S+\s+){3}\[\w+\]\s+(.*?) *\[([^\]]*)\]$)");
    static const LinePattern not_run(
        R"(^(NO_IMPLEMENT|NO_SUPPORT(?: \(API\))?|INVALID_ARGS|FILTERED_OUT|SKIPPED|NOOP)(?:[,\s]|$))");
    // The tool counts a missing kernel as a skip, but the build lacks a file.
    static const LinePattern failed(
        R"(^(ERROR|VERIF_FAIL|KERNEL_BUILD_ERROR|MISSING_KERNEL)\b)");
    // The tool may print a name alone, to show progress.
    if (cells.empty()) {
      if (!begun_.contains(row) && report_.Hold(row.size())) begun_.insert(row);
      return;
    }
    begun_.erase(row);
    last_row_ = row;
    const bool own = summary_.empty();
    const std::string cause = own ? std::exchange(cause_, "") : "";
    const bool failed_check = own && std::exchange(failed_check_, false);
    absl::string_view median, label, unit, status;
    if (failed.Find(cells, {&status})) {
      report_.Fail(row,
                   absl::StrCat("the test reports ", status,
                                cause.empty() ? "" : " after", cause),
                   line);
    } else if (failed_check) {
      report_.Fail(row, "a check failed", cause);
    } else if (not_run.Find(cells, {&status})) {
      report_.Skip(row, absl::StrCat("the test reports ", status));
    } else if (csv.Find(cells, {&median, &label, &unit}) ||
               table.Find(cells, {&median, &label, &unit})) {
      Metric metric = MetricOf(label, unit);
      const auto [names, fresh] = metrics_.try_emplace(row, report_);
      if (fresh) report_.Hold(row.size());
      metric.name = names->second.Of(metric.name, std::string(label));
      report_.Add(row, metric, median, line);
    } else {
      report_.Fail(row, "the row has no median and unit", line);
    }
  }

  Report& report_;
  Columns columns_;
  std::string last_row_;
  std::set<std::string> begun_;
  // Two labels of one row can map to the same metric name, such as
  // `instructions`.
  std::map<std::string, RowNamer> metrics_;
  bool failed_check_ = false;
  std::string cause_;
  std::string summary_;
};

void Parse(const ToolOutput& output, Report& report) {
  Reader reader(report);
  ForEachLine(output.results,
              [&](absl::string_view line) { reader.Read(line); });
  reader.Finish();
}

}  // namespace

const Parser kComputeBenchmarks = {"compute-benchmarks", "row of a test",
                                   Parse};

}  // namespace samerig::parsers
