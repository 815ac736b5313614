// pytest-benchmark: the JSON that it exports or saves.
#include "common/parsers/json.h"

namespace samerig::parsers {
namespace {

void Parse(const ToolOutput& output, Report& report) {
  ForEachJson(output.results, "benchmarks", report, [&](Json document) {
    const std::vector<Json> tests = document["benchmarks"].Items();
    std::map<std::string, int> uses;
    for (const Json test : tests) ++uses[test["name"].Text()];
    for (const Json test : tests) {
      // Tests in two files or classes may share a name.
      const std::string name =
          test[uses[test["name"].Text()] > 1 ? "fullname" : "name"].Text();
      report.Add(name, Time("s"), test["stats"]["median"].Text(), test.Text());
    }
  });
}

}  // namespace

const Parser kPytestBenchmark = {
    "pytest-benchmark", "test in JSON (it needs --benchmark-json)", Parse};

}  // namespace samerig::parsers
