// hyperfine: medians from JSON and CSV, and means from Markdown and the
// console.
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "common/parsers/json.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

void AddResult(const std::string& command, JsonView result, Report& report) {
  report.Add(
      command, Time("s"),
      (result["median"].present() ? result["median"] : result["mean"]).Text(),
      result.Text());
  for (const JsonView code : result["exit_codes"].Items()) {
    if (code.Number() == 0 || code.String() == "0") continue;
    report.Fail(command, "the command failed, with the exit codes",
                result["exit_codes"].Text());
    return;
  }
}

void AddMarkdownRow(const TableRow& row, RowNamer& names, Report& report) {
  static const LinePattern mean(R"(^Mean \[(.*)\]$)");
  for (size_t i = 0; i < row.header.size(); ++i) {
    absl::string_view unit;
    if (!mean.Find(row.header[i], {&unit})) continue;
    report.Add(names.Next(std::string(absl::StripSuffix(
                   absl::StripPrefix(row["Command"], "`"), "`"))),
               Time(unit), row.cells[i].substr(0, row.cells[i].find("\u00b1")),
               row.line);
  }
}

void ReadConsole(const ToolOutput& output, RowNamer& names, Report& report) {
  static const LinePattern heading(R"(^Benchmark #?\d+: (.*))");
  static const LinePattern time(R"(^Time \((?:mean|abs) .*?\):\s+(\S+) (\S+))");
  std::string command;
  bool timed = true;
  ForEachLine(output, [&](absl::string_view line) {
    absl::string_view text, unit;
    if (heading.Find(line, {&text})) {
      if (!timed) report.Fail(command, "the command has no time", line);
      command = names.Next(std::string(text));
      timed = false;
    } else if (time.Find(line, {&text, &unit})) {
      report.Add(command, Time(unit), text, line);
      timed = true;
    }
  });
  if (!timed)
    report.Fail(command, "the command has no time", LastLine(output.results));
}

void Parse(const ToolOutput& output, Report& report) {
  // One command may be timed twice, as after different `--prepare` steps.
  RowNamer names(report);
  const bool json =
      ForEachJson(output.results, "results", report, [&](JsonView document) {
        for (const JsonView result : document["results"].Items()) {
          if (report.full()) return;
          AddResult(names.Next(result["command"].Text()), result, report);
        }
      });
  const bool exported =
      json ||
      ForEachRow(output.results, {"median", "command"}, report,
                 [&](const TableRow& row) {
                   report.Add(names.Next(std::string(row["command"])),
                              Time("s"), row["median"], row.line);
                 }) ||
      ForEachRow(
          output.results, {"Command", "Relative"}, report,
          [&](const TableRow& row) { AddMarkdownRow(row, names, report); });
  if (!exported) ReadConsole(output, names, report);
  // Only JSON records exit codes.
  if (json) return;
  ForEachLine(output, [&](absl::string_view line) {
    if (absl::StartsWith(line, "Warning: Ignoring non-zero exit code"))
      report.Fail("", "a command failed", line);
  });
}

}  // namespace

const Parser kHyperfine = {"hyperfine", "time of a command", Parse};

}  // namespace samerig::parsers
