// intel/compute-benchmarks: its CSV, with either header or none, and its table.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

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

// A row as the tool writes it, from one that a spreadsheet may have saved.
std::string PlainRow(absl::string_view line) {
  if (line.find_first_of(",;") == line.npos) return std::string(line);
  std::vector<std::string> cells = SplitCsv(
      line, absl::StrContains(line, ';') && absl::StrContains(line, "(api=")
                ? ';'
                : ',');
  std::erase(cells, "");
  return absl::StrJoin(cells, ",");
}

void Parse(const ToolOutput& output, Report& report) {
  static const LinePattern test(R"re(^([\w:/]+\(api=.*?\))(?:,|\s+|$)(.*))re");
  static const LinePattern other_test(
      R"(^([^,]+),((?:[^,]*,){5}\[[CG]PU\],.*|(?:[A-Z_]{4,}(?: \(API\))?,){5}.*))");
  // The mean and the median, three more figures, the type, and the label.
  static const LinePattern csv(
      R"(^[^,]*,([^,]*),(?:[^,]*,){4}([^,\[]*?) *\[([^\]]*)\]$)");
  static const LinePattern table(
      R"(^[^\s,]+\s+(\S+)\s+(?:\S+\s+){3}\[\w+\]\s+(.*?) *\[([^\]]*)\]$)");
  static const LinePattern not_run(
      R"(^(NO_IMPLEMENT|NO_SUPPORT(?: \(API\))?|MISSING_KERNEL|INVALID_ARGS|FILTERED_OUT|SKIPPED|NOOP)(?:[,\s]|$))");
  static const LinePattern failed(
      R"(^(ERROR|VERIF_FAIL|KERNEL_BUILD_ERROR)\b)");
  // What a failed assertion prints above its row.
  std::string cause;
  ForEachLine(output.results, [&](absl::string_view line) {
    absl::string_view row, cells, median, name, unit, status;
    const std::string plain = PlainRow(line);
    if (!test.Find(plain, {&row, &cells}) &&
        !other_test.Find(plain, {&row, &cells})) {
      if (absl::StartsWith(line, "value: "))
        cause = absl::StrCat(" after ", line.substr(0, 200));
      return;
    }
    if (not_run.Find(cells, {&status})) {
      report.Skip(row, absl::StrCat("the test reports ", status));
    } else if (failed.Find(cells, {&status})) {
      report.Fail(row, absl::StrCat("the test reports ", status, cause), line);
    } else if (csv.Find(cells, {&median, &name, &unit}) ||
               table.Find(cells, {&median, &name, &unit})) {
      report.Add(row, MetricOf(name, unit), median, line);
    } else {
      report.Fail(row, "the row has no median and unit", line);
    }
    cause.clear();
  });
}

}  // namespace

const Parser kComputeBenchmarks = {"compute-benchmarks", "row of a test",
                                   Parse};

}  // namespace samerig::parsers
