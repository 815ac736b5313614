#include "tests/bench/replay/recordings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/json/reader.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"

namespace samerig::replay {
namespace {

absl::Status Bad(const Path& path, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ": ", problem));
}

absl::StatusOr<std::vector<Path>> List(const Path& folder,
                                       absl::string_view prefix) {
  std::vector<Path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (absl::StartsWith(entry.path().filename().string(), prefix)) {
      files.push_back(entry.path());
    }
  }
  if (files.empty()) return Bad(folder, "no recordings here");
  std::sort(files.begin(), files.end());
  return files;
}

// The columns after the first `skip`, under one header line.
absl::StatusOr<std::vector<Trace>> ReadColumns(const Path& file, size_t skip) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  const std::vector<absl::string_view> lines =
      absl::StrSplit(text, '\n', absl::SkipWhitespace());
  if (lines.size() < 3) return Bad(file, "too few rows");
  const size_t width = std::count(lines[0].begin(), lines[0].end(), ',') + 1;
  if (width < skip + 2) return Bad(file, "too few columns");
  std::vector<Trace> columns(width - skip);
  for (size_t row = 1; row < lines.size(); ++row) {
    const std::vector<absl::string_view> cells =
        absl::StrSplit(absl::StripAsciiWhitespace(lines[row]), ',');
    for (size_t i = skip; i < width; ++i) {
      const double value =
          i < cells.size() ? ParseNumber(cells[i]).value_or(0) : 0;
      if (value <= 0) {
        return Bad(file, absl::StrCat("row ", row,
                                      " has no positive number in "
                                      "column ",
                                      i + 1));
      }
      columns[i - skip].push_back(value);
    }
  }
  return columns;
}

// Reads one trace from each row, from after its first `skip` cells up to its
// first empty cell.
absl::StatusOr<std::vector<Trace>> ReadTraceRows(const Path& file,
                                                 size_t skip) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  const std::vector<absl::string_view> lines =
      absl::StrSplit(text, '\n', absl::SkipWhitespace());
  std::vector<Trace> traces;
  for (size_t row = 1; row < lines.size(); ++row) {
    const std::vector<absl::string_view> cells =
        absl::StrSplit(absl::StripAsciiWhitespace(lines[row]), ',');
    Trace& trace = traces.emplace_back();
    for (size_t i = skip; i < cells.size() && !cells[i].empty(); ++i) {
      trace.push_back(ParseNumber(cells[i]).value_or(0));
    }
    if (trace.size() < 2 || std::ranges::min(trace) <= 0) {
      return Bad(file, absl::StrCat("row ", row,
                                    " needs two or more positive numbers"));
    }
  }
  if (traces.empty()) return Bad(file, "too few rows");
  return traces;
}

struct Row {
  std::string label;
  double value = 0;
  // The command with its environment, and what it spent on this result.
  std::string command;
  double seconds = 0;
};

Row RowOf(JsonView result) {
  Row row = {.label = result["label"].Text(),
             .value = result["value"].Number().value_or(0)};
  row.seconds =
      stats::ConvertUnit(row.value, result["unit"].Text(), "s").value_or(0);
  for (const auto& [name, value] : result["env"].Members())
    absl::StrAppend(&row.command, name, "=", value.Text(), " ");
  for (const JsonView word : result["command"].Items()) {
    absl::string_view count = word.String();
    absl::StrAppend(&row.command, count, " ");
    if (absl::ConsumePrefix(&count, "--iterations=") ||
        absl::ConsumePrefix(&count, "--num-runs=")) {
      row.seconds *= ParseNumber(count).value_or(1);
    }
  }
  return row;
}

absl::StatusOr<std::vector<Row>> ReadRows(const Path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  // The scripts store a JSON string that holds the object.
  const JsonDocument outer(text, JsonSource::kSavedFile);
  const JsonDocument run(outer.root().String(), JsonSource::kSavedFile);
  if (run.fault()) return Bad(file, "it is not JSON in a JSON string");
  std::vector<Row> rows;
  for (const JsonView result : run.root()["results"].Items())
    rows.push_back(RowOf(result));
  return rows;
}

}  // namespace

absl::StatusOr<Noise> ReadNoise(const Path& recordings) {
  Noise noise;
  ASSIGN_OR_RETURN(noise.go,
                   ReadColumns(recordings / "noise/go_workstation.csv", 2));
  ASSIGN_OR_RETURN(const auto files, List(recordings / "noise/vm", ""));
  for (const Path& file : files) {
    ASSIGN_OR_RETURN(const auto clocks, ReadColumns(file, 1));
    noise.vm_wall.push_back(clocks[0]);
    noise.vm_cpu.push_back(clocks[1]);
  }
  ASSIGN_OR_RETURN(noise.gpu,
                   ReadTraceRows(recordings / "noise/gpu_launches.csv", 3));
  return noise;
}

absl::StatusOr<std::vector<Command>> ReadNight(const Path& recordings) {
  ASSIGN_OR_RETURN(const auto files,
                   List(recordings / "samples/sycl-results", "Baseline_BMG_"));
  std::map<std::string, Trace> nights;
  std::vector<Row> last;
  for (const Path& file : files) {
    ASSIGN_OR_RETURN(last, ReadRows(file));
    for (const Row& row : last) nights[row.label].push_back(row.value);
  }
  std::map<std::string, Command> by_line;
  for (const Row& row : last) {
    by_line[row.command].seconds += row.seconds;
    by_line[row.command].noise.push_back(stats::RobustNoise(nights[row.label]));
  }
  std::vector<Command> commands;
  commands.reserve(by_line.size());
  for (const auto& [line, command] : by_line) commands.push_back(command);
  return commands;
}

}  // namespace samerig::replay
