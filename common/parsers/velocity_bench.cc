// oneapi-src/Velocity-Bench: nine workloads, each known by its line of results.
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

struct Workload {
  const char* name;
  LinePattern result;
  Metric metric;
  // Whether the workload prints this line repeatedly, and the last one counts.
  bool progress = false;
};

std::span<const Workload> Workloads() {
  static const Workload workloads[] = {
      {"hashtable",
       LinePattern(R"((\S+) million keys/second)"),
       {"throughput", "M keys/sec", v1::BETTER_HIGHER}},
      {"bitcracker",
       LinePattern(
           R"(bitcracker - total time for whole calculation: (\S+) s\b)"),
       Time("s")},
      {"cudasift", LinePattern(R"(Avg workload time = (\S+) ms\b)"),
       Time("ms")},
      {"quicksilver",
       LinePattern(R"(Figure Of Merit\s+(\S+))"),
       {"throughput", "MMS/CTT", v1::BETTER_HIGHER}},
      {"sobel",
       LinePattern(
           R"(sobelfilter - total time for whole calculation: (\S+) s\b)"),
       Time("s")},
      {"easywave", LinePattern(R"(Model time = [\d:]+,\s+elapsed: (\S+) msec)"),
       Time("ms"), true},
      {"dl-cifar",
       LinePattern(R"(dl-cifar - total time for whole calculation: (\S+) s\b)"),
       Time("s")},
      {"dl-mnist",
       LinePattern(R"(dl-mnist - total time for whole calculation: (\S+) s\b)"),
       Time("s")},
      {"svm", LinePattern(R"(Total\s+elapsed time : (\S+) s\b)"), Time("s")},
  };
  return workloads;
}

void Parse(const ToolOutput& output, Report& report) {
  static const LinePattern wrong(
      R"((?i)Result'?s are incorrect|verification (?:is |has )?(?:failed|unsuccessful|not successful)|^Exception caught)");
  std::string failure;
  for (const absl::string_view text :
       {output.results, output.messages, output.printed}) {
    ForEachLine(text, [&](absl::string_view line) {
      if (failure.empty() && wrong.Find(line)) failure = std::string(line);
    });
  }
  std::map<const Workload*, std::string> last_lines;
  ForEachLine(output.results, [&](absl::string_view line) {
    for (const Workload& workload : Workloads()) {
      absl::string_view value;
      if (!workload.result.Find(line, {&value})) continue;
      last_lines[&workload] = std::string(line);
      if (!workload.progress)
        report.Add(workload.name, workload.metric, value, line);
    }
  });
  for (const auto& [workload, line] : last_lines) {
    absl::string_view value;
    if (workload->progress && workload->result.Find(line, {&value}))
      report.Add(workload->name, workload->metric, value, line);
    if (!failure.empty())
      report.Fail(workload->name, "the workload failed", failure);
  }
  if (last_lines.empty() && !failure.empty())
    report.Fail("", "the workload failed", failure);
}

}  // namespace

const Parser kVelocityBench = {
    "velocity-bench",
    "result of a workload (Easywave writes its own to easywave.log)", Parse};

}  // namespace samerig::parsers
