// NVIDIA's nvbench: JSON and CSV. The value is the mean cold GPU time, or
// the mean time of a benchmark that uses only the CPU.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/parsers/json.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

struct Summary {
  const char* tag;
  const char* column;
  Metric metric;
};

// Every state that ran on a GPU has the first of these summaries.
std::span<const Summary> Summaries() {
  static const Summary summaries[] = {
      {"nv/cold/time/gpu/mean",
       "GPU Time (sec)",
       {"gpu_time", "s", v1::BETTER_LOWER}},
      {"nv/cold/time/cpu/mean",
       "CPU Time (sec)",
       {"cpu_time", "s", v1::BETTER_LOWER, true}},
      {"nv/batch/time/gpu/mean",
       "Batch GPU (sec)",
       {"batch_gpu_time", "s", v1::BETTER_LOWER, true}},
  };
  return summaries;
}

void AddSummaries(const std::string& row,
                  absl::FunctionRef<std::string(const Summary&)> value_of,
                  absl::string_view source, Report& report) {
  static const Summary cpu_only = {"nv/cpu_only/time/cpu/mean",
                                   "CPU Time (sec)", Time("s")};
  if (value_of(Summaries()[0]).empty() && value_of(Summaries()[2]).empty() &&
      !value_of(cpu_only).empty()) {
    report.Add(row, cpu_only.metric, value_of(cpu_only), source);
    return;
  }
  for (const Summary& summary : Summaries()) {
    const std::string value = value_of(summary);
    if (!value.empty() || !summary.metric.on_request)
      report.Add(row, summary.metric, value, source);
  }
}

std::string ValueIn(JsonView state, const char* tag) {
  for (const JsonView summary : state["summaries"].Items()) {
    if (summary["tag"].String() != tag) continue;
    for (const JsonView datum : summary["data"].Items()) {
      if (datum["name"].Text() == "value") return datum["value"].Text();
    }
  }
  return "";
}

void AddState(const std::string& row, JsonView state, Report& report) {
  const std::string reason = state["skip_reason"].Text();
  if (!state["is_skipped"].is_true()) {
    AddSummaries(
        row,
        [&](const Summary& summary) { return ValueIn(state, summary.tag); },
        state["summaries"].Text(), report);
  } else if (absl::StartsWith(reason, "Unexpected error")) {
    // nvbench records an exception as a skip.
    report.Fail(row, "the benchmark threw", reason);
  } else {
    report.Skip(row, reason.empty() ? "nvbench skipped this state" : reason);
  }
}

// The tool puts the first benchmark's axes before `Skipped`, and those of later
// ones among the summaries, so an axis is recognised mostly by ruling out the
// other columns.
bool IsAxis(const TableRow& row, size_t index, bool leads) {
  static const LinePattern never(
      R"((?i)^(?:Benchmark|Device|Device Name|Skipped|Samples|Noise|BWPeak|BWUtil|)"
      R"(NumElements)$|\((?:sec|elem/sec|bytes/sec)\)$)");
  static const LinePattern measured(R"(^-?\d*\.\d{7,})");
  const std::string& column = row.header[index];
  if (never.Find(column) || row.cells[index].empty()) return false;
  const auto later = row.header.subspan(index + 1);
  const auto has = [](std::span<const std::string> columns, const char* name) {
    return std::ranges::count_if(columns, [&](const std::string& other) {
      return absl::EqualsIgnoreCase(other, name);
    });
  };
  // In older versions, "Batch" is the heading of the number of batched samples.
  if (absl::EqualsIgnoreCase(column, "Batch") &&
      has(row.header, "Batch GPU (sec)") > 0 &&
      has(row.header, "Samples") < 2 && has(later, "Batch") == 0)
    return false;
  return leads || !(absl::EndsWithIgnoreCase(column, "(bytes)") ||
                    measured.Find(row.cells[index]));
}

// Restores nvbench's spelling of a number. A spreadsheet saves 1000 as 1000.0,
// and 1e-05 as 1.00E-05 or 0.00001, which must name the same state.
std::string Respell(absl::string_view cell) {
  static const LinePattern whole(R"(^(-?\d+)[.,]0+$)");
  static const LinePattern scaled(R"(^-?(?:\d(?:\.\d+)?E[-+]\d+|0\.0000\d+)$)");
  if (absl::string_view digits; whole.Find(cell, {&digits}))
    return std::string(digits);
  double value = 0;
  return scaled.Find(cell) && absl::SimpleAtod(cell, &value)
             ? absl::StrFormat("%.15g", value)
             : std::string(cell);
}

// The axes in the name are sorted, since the order of the columns depends on
// the earlier benchmarks.
std::string NameOf(const TableRow& row, Report& report) {
  static const LinePattern rounded(R"(^-?\d[.,]\d+E\+\d+$)");
  std::vector<std::string> parts;
  bool skipped_follows = false;
  bool samples_follow = false;
  for (size_t i = row.header.size(); i-- > 0;) {
    skipped_follows |= absl::EqualsIgnoreCase(row.header[i], "Skipped");
    samples_follow |= absl::EqualsIgnoreCase(row.header[i], "Samples");
    if (!IsAxis(row, i, skipped_follows && samples_follow)) continue;
    if (rounded.Find(row.cells[i])) {
      report.Fail("",
                  "a spreadsheet has rounded an axis, which names the result; "
                  "use the file that nvbench wrote",
                  row.line);
    }
    parts.push_back(
        absl::StrCat(" ", row.header[i], "=", Respell(row.cells[i])));
  }
  std::ranges::sort(parts);
  return absl::StrCat(row["Benchmark"], row["Device"].empty() ? "" : " Device=",
                      Respell(row["Device"]), absl::StrJoin(parts, ""));
}

void ReadCsv(const ToolOutput& output, Report& report) {
  RowNamer names(report);
  ForEachRow(output.results, {"Skipped", "Benchmark"}, report,
             [&](const TableRow& row) {
               const std::string name = names.Next(NameOf(row, report));
               if (absl::EqualsIgnoreCase(row["Skipped"], "Yes")) {
                 report.Skip(name, "nvbench skipped this state");
               } else {
                 AddSummaries(
                     name,
                     [&](const Summary& summary) {
                       return std::string(row[summary.column]);
                     },
                     row.line, report);
               }
             });
  // The table shows an exception as a skip. Only the log tells the two apart.
  static const LinePattern threw(R"(^Fail:\s+Unexpected error)");
  for (const absl::string_view text :
       {output.results, output.messages, output.printed}) {
    ForEachLine(text, [&](absl::string_view line) {
      if (threw.Find(line)) report.Fail("", "a benchmark threw", line);
    });
  }
}

void Parse(const ToolOutput& output, Report& report) {
  RowNamer names(report);
  const bool json =
      ForEachJson(output.results, "benchmarks", report, [&](JsonView document) {
        for (const JsonView benchmark : document["benchmarks"].Items()) {
          const std::string name = benchmark["name"].Text();
          for (const JsonView state : benchmark["states"].Items()) {
            if (report.full()) return;
            AddState(names.Next(absl::StrCat(name, " ", state["name"].Text())),
                     state, report);
          }
        }
      });
  if (!json) ReadCsv(output, report);
}

}  // namespace

const Parser kNvbench = {
    "nvbench", "state of a benchmark (it needs --json or --csv)", Parse};

}  // namespace samerig::parsers
