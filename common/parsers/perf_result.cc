// PERF_RESULT lines: how any program can report, and how the SYCL performance
// tests do.
#include <absl/strings/str_cat.h>

#include "common/parsers/json.h"
#include "common/parsers/lines.h"
#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

// None if the direction is given, but cannot be read.
std::optional<v1::Better> DirectionOf(JsonView result) {
  const std::string flag = result["lower_is_better"].Text();
  const std::string word = result["better"].Text();
  const bool lower = flag == "true" || word == "lower";
  const bool higher = flag == "false" || word == "higher";
  const bool known = (flag.empty() || flag == "true" || flag == "false") &&
                     (word.empty() || word == "lower" || word == "higher");
  if (!known || (lower && higher)) return std::nullopt;
  return lower    ? v1::BETTER_LOWER
         : higher ? v1::BETTER_HIGHER
                  : v1::BETTER_UNSPECIFIED;
}

// A program that prints every key on every line gives an unused `error` or
// `skip` as false, 0 or empty.
bool IsSet(JsonView value) {
  return !value.Text().empty() && value.Text() != "false" &&
         value.Text() != "0";
}

void Add(JsonView result, absl::string_view line, Report& report) {
  const std::string row =
      absl::StrCat(result["name"].Text(), " ", result["variant"].Text());
  const std::optional<v1::Better> better = DirectionOf(result);
  report.SetBuildType(result["build_type"].Text());
  if (result["name"].Text().empty()) {
    report.Fail("", "`name` is absent", line);
  } else if (IsSet(result["error"])) {
    report.Fail(row, "the program reports an error", result["error"].Text());
  } else if (IsSet(result["skip"])) {
    report.Skip(row, result["skip"].Text());
  } else if (!better) {
    report.Fail(row,
                "`lower_is_better` must be true or false, or else `better` "
                "\"lower\" or \"higher\"",
                line);
  } else if (!result["value"].is_number() || !result["unit"].present()) {
    report.Fail(row, "a result needs a `value` that is a number, and a `unit`",
                line);
  } else {
    const std::string unit = result["unit"].Text();
    const std::string usual =
        stats::ConvertUnit(1, unit, "s").ok() ? "time" : "value";
    report.Add(
        row,
        {result["metric"].Text().empty() ? usual : result["metric"].Text(),
         unit, *better},
        result["value"].Text(), line);
  }
}

void Parse(const ToolOutput& output, Report& report) {
  // A launcher such as mpirun may put a tag before each line.
  static const LinePattern marked(
      R"(^PERF_RESULT\b:?\s*(.*)|\bPERF_RESULT (\{.*))");
  ForEachLine(output, [&](absl::string_view line) {
    absl::string_view first, later;
    if (!marked.Find(line, {&first, &later})) return;
    Report damage;
    const bool found =
        ForEachJson(first.empty() ? later : first, "name", damage,
                    [&](JsonView result) { Add(result, line, report); });
    if (!found || !damage.rows().empty())
      report.Fail("",
                  "PERF_RESULT needs a JSON object with `name`, `value`, "
                  "`unit` and `lower_is_better`",
                  line);
  });
}

}  // namespace

const Parser kPerfResult = {"perf-result", "PERF_RESULT line", Parse};

}  // namespace samerig::parsers
