// The timing lines of the ESIMD tests of intel/llvm.

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

void Parse(const ToolOutput& output, Report& report) {
  static const LinePattern kernel(R"(\[KernelTime\]:\s*(\S*))");
  static const LinePattern old_kernel(R"(GPU kernel time = (\S+) msec)");
  static const LinePattern overall(R"(\[OverallTime\]\[Primary\]:\s*(\S*))");
  static const LinePattern failed(
      R"(\bFAILED\b|^Failed\b|^SYCL exception caught)");
  static const LinePattern passed(R"(\b(?:PASSED|Passed)\b)");
  // A test that times several kernels prints a pair of lines for each.
  RowNamer kernels(report);
  RowNamer overalls(report);
  const bool is_old =
      !kernel.Find(output.results) && !kernel.Find(output.messages);
  bool verified = false;
  ForEachLine(output, [&](absl::string_view line) {
    absl::string_view value;
    if ((is_old ? old_kernel : kernel).Find(line, {&value})) {
      report.Add(kernels.Next(""), {"kernel_time", "ms", v1::BETTER_LOWER},
                 value, line);
    } else if (overall.Find(line, {&value})) {
      report.Add(overalls.Next(""), {"overall_time", "ms", v1::BETTER_LOWER},
                 value, line);
    } else if (failed.Find(line)) {
      report.Fail("", "the test failed", line);
    }
    verified |= passed.Find(line);
  });
  // FAILED goes to stderr, so saved output may show a failure only by this.
  if (!verified && !report.rows().empty())
    report.Fail("", "no PASSED follows the times", LastLine(output.results));
}

}  // namespace

const Parser kEsimd = {"esimd", "[KernelTime] or [OverallTime] line", Parse};

}  // namespace samerig::parsers
