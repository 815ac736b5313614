// NVIDIA's nvbench: JSON and CSV. The value is the mean cold GPU time.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/parsers/json.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

struct Summary {
  const char* tag;
  const char* column;
  Metric metric;
};

// Every state that ran has the first.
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
  for (const Summary& summary : Summaries()) {
    const std::string value = value_of(summary);
    if (!value.empty() || !summary.metric.on_request)
      report.Add(row, summary.metric, value, source);
  }
}

std::string ValueIn(Json state, const char* tag) {
  for (const Json summary : state["summaries"].Items()) {
    if (summary["tag"].Text() != tag) continue;
    for (const Json datum : summary["data"].Items()) {
      if (datum["name"].Text() == "value") return datum["value"].Text();
    }
  }
  return "";
}

void AddState(const std::string& row, Json state, Report& report) {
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

// The first benchmark's axes come before `Skipped`. Those of later ones come
// after it, among the summaries.
std::string NameOf(const TableRow& row) {
  static const LinePattern summary(
      R"(^(?:Device Name|Samples|Noise|Batch|BWPeak|BWUtil|NumElements)$|\)$)");
  static const LinePattern measured(R"(^-?\d*\.\d{7,})");
  std::string name(row["Benchmark"]);
  bool past_axes = false;
  for (size_t i = 0; i < row.header.size(); ++i) {
    const std::string& column = row.header[i];
    past_axes |= column == "Skipped";
    if (row.cells[i].empty() || column == "Benchmark" || column == "Skipped" ||
        column == "Device Name")
      continue;
    if (!past_axes || !(summary.Find(column) || measured.Find(row.cells[i])))
      absl::StrAppend(&name, " ", column, "=", row.cells[i]);
  }
  return name;
}

void Parse(const ToolOutput& output, Report& report) {
  const bool json =
      ForEachJson(output.results, "benchmarks", report, [&](Json document) {
        for (const Json benchmark : document["benchmarks"].Items()) {
          for (const Json state : benchmark["states"].Items())
            AddState(absl::StrCat(benchmark["name"].Text(), " ",
                                  state["name"].Text()),
                     state, report);
        }
      });
  if (json) return;
  ForEachRow(output.results, {"Skipped", "Benchmark"}, report,
             [&](const TableRow& row) {
               if (row["Skipped"] == "Yes") {
                 report.Skip(NameOf(row), "nvbench skipped this state");
               } else {
                 AddSummaries(
                     NameOf(row),
                     [&](const Summary& summary) {
                       return std::string(row[summary.column]);
                     },
                     row.line, report);
               }
             });
}

}  // namespace

const Parser kNvbench = {
    "nvbench", "state of a benchmark (it needs --json or --csv)", Parse};

}  // namespace samerig::parsers
