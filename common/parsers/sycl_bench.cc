// unisa-hpc/sycl-bench: its CSV file and its console report.
#include <absl/strings/str_cat.h>

#include <set>

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

struct Test {
  std::string name;
  std::string size;
  std::string median;
  std::string verification;
  std::string source;
};

void ReadConsole(absl::string_view text, Report& report,
                 std::vector<Test>& tests) {
  static const LinePattern heading(R"(^\*+ Results for (.*?)\*+$)");
  static const LinePattern field(
      R"(^(problem-size|run-time-median|Verification): (\S+))");
  ForEachLine(text, [&](absl::string_view line) {
    absl::string_view key, value;
    if (heading.Find(line, {&value})) {
      if (report.HasRoomFor(tests.size()))
        tests.push_back(
            {.name = std::string(value), .source = std::string(line)});
    } else if (!tests.empty() && field.Find(line, {&key, &value})) {
      Test& test = tests.back();
      (key == "problem-size"   ? test.size
       : key == "Verification" ? test.verification
                               : test.median) = std::string(value);
    }
  });
}

void Parse(const ToolOutput& output, Report& report) {
  std::vector<Test> tests;
  const bool csv =
      ForEachRow(output.results, {"# Benchmark name", "run-time-median"},
                 report, [&](const TableRow& row) {
                   if (!report.HasRoomFor(tests.size())) return;
                   tests.push_back({std::string(row["# Benchmark name"]),
                                    std::string(row["problem-size"]),
                                    std::string(row["run-time-median"]),
                                    std::string(row["Verification"]),
                                    std::string(row.line)});
                 });
  if (!csv) ReadConsole(output.results, report, tests);

  // The program appends to its file, which may so hold several sizes.
  std::map<std::string, std::set<std::string>> sizes;
  for (const Test& test : tests) sizes[test.name].insert(test.size);
  for (const Test& test : tests) {
    const std::string row = sizes[test.name].size() > 1
                                ? absl::StrCat(test.name, " size=", test.size)
                                : test.name;
    if (test.verification == "PASS") {
      report.Add(row, Time("s"), test.median, test.source);
    } else {
      report.Fail(
          row,
          absl::StrCat("verification is ",
                       test.verification.empty() ? "absent" : test.verification,
                       ", not PASS"),
          test.source);
    }
  }

  static const LinePattern dropped(
      R"(^(?:SYCL error:|Error:|Error while parsing|what\(\):))");
  ForEachLine(output, [&](absl::string_view line) {
    if (dropped.Find(line))
      report.Fail("", "a test ended with an error, and wrote no row", line);
  });
}

}  // namespace

const Parser kSyclBench = {"sycl-bench", "row of a test", Parse};

}  // namespace samerig::parsers
