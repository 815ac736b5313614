// unisa-hpc/sycl-bench: its CSV file and its console report.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

struct Test {
  std::string name;
  std::string size;
  std::string median;
  std::string verification;
  std::string source;
  // The other settings that tell two runs of the test apart.
  std::string settings;
};

void ReadConsole(absl::string_view text, Report& report,
                 std::vector<Test>& tests) {
  static const LinePattern heading(R"(^\*+ Results for (.*?)\*+$)");
  static const LinePattern field(
      R"(^(problem-size|run-time-median|Verification): (\S+))");
  static const LinePattern setting("^(?:local-size|device-name): ");
  ForEachLine(text, [&](absl::string_view line) {
    absl::string_view key, value;
    if (heading.Find(line, {&value})) {
      if (report.Hold(sizeof(Test) + 2 * line.size()))
        tests.push_back(
            {.name = std::string(value), .source = std::string(line)});
    } else if (!tests.empty() && setting.Find(line)) {
      if (report.Hold(line.size()))
        absl::StrAppend(&tests.back().settings, line);
    } else if (!tests.empty() && field.Find(line, {&key, &value}) &&
               report.Hold(value.size())) {
      Test& test = tests.back();
      (key == "problem-size"   ? test.size
       : key == "Verification" ? test.verification
                               : test.median) = std::string(value);
    }
  });
}

void Parse(const ToolOutput& output, Report& report) {
  std::vector<Test> tests;
  const bool csv = ForEachRow(
      output.results, {"# Benchmark name", "run-time-median"}, report,
      [&](const TableRow& row) {
        if (!report.Hold(sizeof(Test) + 2 * row.line.size())) return;
        tests.push_back(
            {std::string(row["# Benchmark name"]),
             std::string(row["problem-size"]),
             std::string(row["run-time-median"]),
             std::string(row["Verification"]), std::string(row.line),
             absl::StrCat(row["local-size"], " ", row["device-name"])});
      });
  if (!csv) ReadConsole(output.results, report, tests);

  // The program appends to its file, so the file may hold several sizes.
  std::map<std::string, std::string> first_sizes;
  RowNamer names(report);
  for (const Test& test : tests) {
    const bool first_size =
        first_sizes.try_emplace(test.name, test.size).first->second ==
        test.size;
    const std::string row = names.Of(
        first_size ? test.name : absl::StrCat(test.name, " size=", test.size),
        test.settings);
    if (absl::EqualsIgnoreCase(test.verification, "PASS")) {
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
  for (const absl::string_view text :
       {output.results, output.messages, output.printed}) {
    ForEachLine(text, [&](absl::string_view line) {
      if (dropped.Find(line))
        report.Fail("", "a test ended with an error, and wrote no row", line);
    });
  }
}

}  // namespace

const Parser kSyclBench = {"sycl-bench", "row of a test", Parse};

}  // namespace samerig::parsers
