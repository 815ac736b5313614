// oneDNN's benchdnn: the sum of the mean times of its problems.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/quantity.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

class Reader {
 public:
  explicit Reader(Report& report) : report_(report) {}

  void Read(absl::string_view line) {
    static const LinePattern summary(
        R"(^tests:\d+ passed:(\d+) (?:skipped:(\d+) )?.*\bfailed:(\d+))");
    static const LinePattern status(
        R"(^\d+:(FAILED|UNTESTED_FAILED|INVALID_ARGUMENTS|UNIMPLEMENTED|SKIPPED)\b(.*?)(?:__REPRO.*)?$)");
    absl::string_view first, second, skipped;
    if (absl::ConsumePrefix(&line, "Output template: ")) {
      columns_ = absl::StrSplit(line, ',');
    } else if (absl::StartsWith(line, "perf,")) {
      AddRow(line);
    } else if (status.Find(line, {&first, &second})) {
      if (first == "SKIPPED") {
        ++skip_lines_;
        not_run_ = absl::StrCat("benchdnn reports ", first, second);
      } else {
        report_.Fail("", "a problem failed", line);
      }
    } else if (summary.Find(line, {&first, &skipped, &second})) {
      skip_total_ += ParseNumber(skipped).value_or(0);
      passed_ += ParseNumber(first).value_or(0);
      if (second != "0") report_.Fail("", "a problem failed", line);
      if (rows_ < passed_)
        report_.Fail(
            "",
            absl::StrCat("only ", rows_,
                         " of the problems that passed have a `perf` row"),
            line);
    }
  }

  void Finish() {
    if (sum_ > 0) {
      // Rename the metric if problems were skipped, so that a partial sum is
      // never compared with a complete one.
      Metric time = Time("ms");
      if (const double skipped = std::max(skip_lines_, skip_total_);
          skipped > 0)
        absl::StrAppend(&time.name, "_less_", skipped, "_skipped");
      report_.Add("", time, sum_);
      if (!not_run_.empty()) report_.Skip("(some problems)", not_run_);
    } else if (!not_run_.empty()) {
      report_.Skip("", not_run_);
    }
  }

 private:
  void AddRow(absl::string_view line) {
    const std::vector<absl::string_view> cells = absl::StrSplit(line, ',');
    const auto time = std::ranges::find(columns_, "%0time%");
    if (time == columns_.end() || cells.size() < columns_.size()) {
      report_.Fail("", "the row does not fit an `Output template` with %0time%",
                   line);
      return;
    }
    // The problem's description may hold commas of its own.
    const bool after_problem =
        std::find(columns_.begin(), time, "%prb%") != time;
    const absl::string_view cell =
        cells[time - columns_.begin() +
              (after_problem ? cells.size() - columns_.size() : 0)];
    const absl::StatusOr<double> value = ParseNumber(cell);
    if (!value.ok()) report_.Add("", Time("ms"), cell, line);
    sum_ += value.value_or(0);
    ++rows_;
  }

  Report& report_;
  std::vector<std::string> columns_;
  double sum_ = 0;
  double rows_ = 0;
  double passed_ = 0;
  double skip_lines_ = 0;
  double skip_total_ = 0;
  std::string not_run_;
};

void Parse(const ToolOutput& output, Report& report) {
  Reader reader(report);
  ForEachLine(output.results,
              [&](absl::string_view line) { reader.Read(line); });
  reader.Finish();
}

}  // namespace

const Parser kBenchdnn = {
    "benchdnn", "`perf` row with a time above 0 (it needs --mode=P)", Parse};

}  // namespace samerig::parsers
