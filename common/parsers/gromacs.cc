// GROMACS: the summary of `gmx mdrun`, from stderr or from md.log.

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

void Read(absl::string_view text, Report& report) {
  static const LinePattern time(R"(^Time:\s+(\S+)\s+(\S+))");
  static const LinePattern performance(R"(^Performance:\s+(\S+))");
  static const LinePattern error_heading(
      R"(^(?:Fatal error|(?:Error|Inconsistency) in user input|Assertion failed|Feature not implemented|Internal error.*):$)");
  static const LinePattern stopped(R"(^Received the \w+ signal)");
  bool after_heading = false;
  ForEachLine(text, [&](absl::string_view line) {
    absl::string_view value, wall;
    if (after_heading || stopped.Find(line)) {
      report.Fail("", "the run did not finish", line);
    } else if (time.Find(line, {&value, &wall})) {
      report.Add("", Time("s"), value, line);
      report.Add("", {"elapsed", "s", v1::BETTER_LOWER, true}, wall, line);
    } else if (performance.Find(line, {&value})) {
      report.Add("", {"performance", "ns/day", v1::BETTER_HIGHER}, value, line);
    }
    after_heading = error_heading.Find(line);
  });
}

void Parse(const ToolOutput& output, Report& report) {
  Read(output.results, report);
  if (report.rows().empty()) Read(output.messages, report);
}

}  // namespace

const Parser kGromacs = {"gromacs", "`Time:` line of mdrun", Parse};

}  // namespace samerig::parsers
