// Google Benchmark: JSON, CSV and the console's table.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <deque>
#include <tuple>

#include "common/base/quantity.h"
#include "common/parsers/json.h"
#include "common/parsers/lines.h"
#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

// The fields that are read, by the names of the JSON format.
constexpr std::array<absl::string_view, 15> kFields = {
    "name",
    "run_name",
    "run_type",
    "aggregate_name",
    "iterations",
    "real_time",
    "cpu_time",
    "time_unit",
    "error_occurred",
    "error_message",
    "skipped",
    "skip_message",
    "family_index",
    "per_family_instance_index",
    "repetition_index"};

// One repetition or aggregate. All are held until the output ends, so its
// fields share one string.
class Run {
 public:
  using Pairs =
      std::initializer_list<std::pair<absl::string_view, absl::string_view>>;

  std::vector<std::pair<std::string, std::string>> counters;
  std::string source;
  // Which of the output's JSON documents holds it.
  int document = 0;

  bool Is(absl::string_view flag) const {
    return absl::EqualsIgnoreCase((*this)[flag], "true");
  }
  bool IsAggregate() const { return (*this)["run_type"] == "aggregate"; }
  bool Stopped() const { return Is("error_occurred") || Is("skipped"); }
  std::string Name() const {
    return (*this)[IsAggregate() ? "run_name" : "name"];
  }
  double Number(absl::string_view key) const {
    return Has(key) ? ParseNumber((*this)[key]).value_or(0) : 0;
  }
  std::string Unit() const {
    return (*this)["time_unit"].empty() ? "ns" : (*this)["time_unit"];
  }

  // `key` is one of kFields.
  bool Has(absl::string_view key) const { return spans_[IndexOf(key)].set; }
  std::string operator[](absl::string_view key) const {
    const Span& span = spans_[IndexOf(key)];
    return text_.substr(span.start, span.size);
  }

  void Set(absl::string_view key, absl::string_view value, bool numeric) {
    if (const size_t index = IndexOf(key); index < kFields.size()) {
      spans_[index] = {static_cast<uint32_t>(text_.size()),
                       static_cast<uint32_t>(value.size()), true};
      absl::StrAppend(&text_, value);
    } else if (numeric && !value.empty() && key != "label" &&
               key != "threads" && key != "repetitions") {
      counters.emplace_back(key, value);
    }
  }
  void SetAbsent(Pairs fields) {
    for (const auto& [key, value] : fields) {
      if (!Has(key)) Set(key, value, false);
    }
  }

  size_t Bytes() const {
    size_t bytes = sizeof(Run) + text_.capacity() + source.size() +
                   counters.capacity() * sizeof(counters[0]);
    for (const auto& [key, value] : counters)
      bytes += key.size() + value.size();
    return bytes;
  }

 private:
  struct Span {
    uint32_t start = 0;
    uint32_t size : 31 = 0;
    uint32_t set : 1 = false;
  };

  static size_t IndexOf(absl::string_view key) {
    return std::ranges::find(kFields, key) - kFields.begin();
  }

  std::string text_;
  std::array<Span, kFields.size()> spans_;
};

using Runs = std::deque<Run>;

// `source` gives the row's text, which only a row with a bad time needs.
void Keep(Run run, absl::FunctionRef<std::string()> source, Report& report,
          Runs& runs) {
  const bool sound =
      ParseNumber(run["real_time"]).ok() &&
      (!run.Has("cpu_time") || ParseNumber(run["cpu_time"]).ok()) &&
      stats::ConvertUnit(1, run.Unit(), "s").ok();
  if (!sound) run.source = source();
  if (report.Hold(run.Bytes())) runs.push_back(std::move(run));
}

void ReadConsole(absl::string_view text, Report& report, Runs& runs) {
  static const LinePattern heading(R"(^Benchmark\s+Time\s+CPU\s+Iterations)");
  static const LinePattern timed(
      R"(^(.+?)\s+(\S+) (ns|us|ms|s)\s+(\S+) (?:ns|us|ms|s)\s+(\d+)(?:\s|$))");
  static const LinePattern stopped(
      R"(^(.+?)\s+(ERROR OCCURRED|SKIPPED): '(.*?)'?$)");
  static const LinePattern cut(
      R"(^\S+\s+[\d.]+ (?:ns|us|ms|s)(?:\s+[\d.]+(?: [num]?s?)?)?$)");
  bool in_table = false;
  ForEachLine(text, [&](absl::string_view line) {
    absl::string_view name, first, unit, second, iterations;
    in_table |= heading.Find(line);
    if (!in_table || report.full()) return;
    const auto keep = [&](Run::Pairs fields) {
      Run run;
      run.SetAbsent(fields);
      Keep(std::move(run), [&] { return std::string(line); }, report, runs);
    };
    if (stopped.Find(line, {&name, &first, &second})) {
      keep({{"name", name},
            {first == "SKIPPED" ? "skipped" : "error_occurred", "true"},
            {first == "SKIPPED" ? "skip_message" : "error_message", second}});
    } else if (timed.Find(line, {&name, &first, &unit, &second, &iterations})) {
      keep({{"name", name},
            {"real_time", first},
            {"cpu_time", second},
            {"time_unit", unit},
            {"iterations", iterations}});
    } else if (cut.Find(line)) {
      report.Fail("", "a row stops short", line);
    }
  });
}

Runs ReadRuns(absl::string_view text, Report& report) {
  Runs runs;
  int documents = 0;
  const bool json =
      ForEachJson(text, "benchmarks", report, [&](JsonView document) {
        report.SetBuildType(document["context"]["library_build_type"].Text());
        ++documents;
        for (const JsonView entry : document["benchmarks"].Items()) {
          if (report.full()) return;
          Run run;
          run.document = documents;
          for (const auto& [key, value] : entry.Members())
            run.Set(key, value.Text(), value.is_number());
          Keep(std::move(run), [&] { return entry.Text(); }, report, runs);
        }
      });
  const auto take_row = [&](const TableRow& row) {
    Run run;
    for (size_t i = 0; i < row.header.size(); ++i)
      run.Set(row.header[i], row.cells[i], true);
    // The CSV reporter marks a skip by a message without the error flag.
    if (!run.Is("error_occurred") && !run["error_message"].empty()) {
      run.SetAbsent(
          {{"skipped", "true"}, {"skip_message", run["error_message"]}});
    }
    Keep(std::move(run), [&] { return std::string(row.line); }, report, runs);
  };
  // The row of an error has no cells for counters.
  if (!json && !ForEachRow(text, {"real_time", "name", "time_unit"}, report,
                           take_row, "error_message"))
    ReadConsole(text, report, runs);
  return runs;
}

// Only newer JSON marks aggregates. Elsewhere they are NAME_mean and the rows
// NAME_... after it; a lone NAME_mean is a benchmark of that name.
void MarkAggregates(Runs& runs) {
  std::string base;
  // An aggregate's `iterations` is the number of repetitions.
  std::string run_count;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].Has("run_type")) continue;
    const std::string name = runs[i]["name"];
    const std::string stem(absl::StripSuffix(name, "_mean"));
    const std::string next = i + 1 < runs.size() ? runs[i + 1]["name"] : "";
    if (stem != name &&
        (next == stem + "_median" || next == stem + "_stddev")) {
      base = stem;
      run_count = runs[i]["iterations"];
    } else if (!absl::StartsWith(name, base + "_") || next == name ||
               next == name + "_mean" || run_count != runs[i]["iterations"]) {
      base.clear();
    }
    if (base.empty() && !absl::EndsWith(name, "_BigO") &&
        !absl::EndsWith(name, "_RMS"))
      continue;
    runs[i].SetAbsent(
        {{"run_type", "aggregate"},
         {"run_name", base},
         {"aggregate_name", absl::StripPrefix(name, base + "_")}});
  }
}

// The rows of one registered benchmark. Several may be registered by one name.
using Benchmark = std::vector<const Run*>;

// Newer JSON numbers its benchmarks, and may print them in a random order.
std::vector<Benchmark> GroupByIndex(const Runs& runs) {
  std::map<std::tuple<int, double, double, std::string>, Benchmark> indexed;
  for (const Run& run : runs) {
    indexed[{run.document, run.Number("family_index"),
             run.Number("per_family_instance_index"), run.Name()}]
        .push_back(&run);
  }
  std::vector<Benchmark> benchmarks;
  benchmarks.reserve(indexed.size());
  for (auto& [index, rows] : indexed) benchmarks.push_back(std::move(rows));
  return benchmarks;
}

// For output without such numbers. Repetitions are recognised by the aggregate
// rows that follow them, whose `iterations` says how many there were. A row
// with no aggregate is a benchmark of its own.
std::vector<Benchmark> GroupByAggregates(const Runs& runs) {
  std::vector<Benchmark> benchmarks;
  // Indexes into `benchmarks`, by name: the single rows that no aggregate has
  // claimed yet, and the latest benchmark.
  std::map<std::string, std::vector<size_t>> lone;
  std::map<std::string, size_t> latest;
  for (const Run& run : runs) {
    const std::string name = run.Name();
    std::vector<size_t>& unclaimed = lone[name];
    const bool again =
        latest.contains(name) &&
        (run.IsAggregate()
             ? unclaimed.empty() && run["aggregate_name"] != "mean"
             : run.Number("repetition_index") > 0 ||
                   (run.Stopped() &&
                    benchmarks[latest[name]].back()->Stopped()));
    if (again) {
      benchmarks[latest[name]].push_back(&run);
    } else if (!run.IsAggregate() || unclaimed.empty()) {
      latest[name] = benchmarks.size();
      if (!run.IsAggregate()) unclaimed.push_back(benchmarks.size());
      benchmarks.push_back({&run});
    } else {
      const double count = run.Number("iterations");
      Benchmark& last = benchmarks[unclaimed.back()];
      for (unclaimed.pop_back();
           !unclaimed.empty() &&
           (count == 0 || static_cast<double>(last.size()) < count);
           unclaimed.pop_back()) {
        for (const Run* row : std::exchange(benchmarks[unclaimed.back()], {}))
          last.push_back(row);
      }
      last.push_back(&run);
      unclaimed.clear();
    }
  }
  std::erase(benchmarks, Benchmark());
  return benchmarks;
}

Metric CounterMetric(const std::string& name) {
  if (name == "bytes_per_second") return {name, "B/s", v1::BETTER_HIGHER};
  if (name == "items_per_second") return {name, "items/s", v1::BETTER_HIGHER};
  // `memory_overhead` is UMF's counter. The suite says which way is better.
  return {name, name == "memory_overhead" ? "%" : ""};
}

void Add(const std::string& row, const Run& run, Report& report) {
  if (run.Is("error_occurred")) {
    report.Fail(row, "the benchmark reports an error", run["error_message"]);
  } else if (run.Is("skipped")) {
    report.Skip(row, run["skip_message"].empty()
                         ? "the benchmark skipped itself"
                         : run["skip_message"]);
  } else {
    const std::string unit = run.Unit();
    if (!stats::ConvertUnit(1, unit, "s").ok())
      report.Fail(row, "`time_unit` is not a unit of time", run.source);
    report.Add(row, {"real_time", unit, v1::BETTER_LOWER}, run["real_time"],
               run.source);
    if (run.Has("cpu_time"))
      report.Add(row, {"cpu_time", unit, v1::BETTER_LOWER, true},
                 run["cpu_time"], run.source);
    // A counter is often 0/0, which must not fail the row's times.
    for (const auto& [name, value] : run.counters)
      report.AddCounter(row, CounterMetric(name), value);
  }
}

// Reads the build type and the counter warnings that the library prints around
// its table, mostly on stderr.
void ReadRemarks(const ToolOutput& output, Report& report) {
  static const LinePattern uncounted(
      "^Performance counters not supported|^Unknown performance counter|"
      "Failed to (?:start counters|get a file descriptor for performance)");
  ForEachLine(output, [&](absl::string_view line) {
    if (absl::StartsWith(line, "Run on (")) {
      report.SetBuildType("release");
    } else if (absl::StrContains(line, "Library was built as DEBUG")) {
      report.SetBuildType("debug");
    } else if (uncounted.Find(line)) {
      report.SetUncounted(line);
    }
  });
}

void Parse(const ToolOutput& output, Report& report) {
  ReadRemarks(output, report);
  Runs runs = ReadRuns(output.results, report);
  if (report.full()) return;
  MarkAggregates(runs);
  const bool indexed = std::ranges::all_of(
      runs, [](const Run& run) { return run.Has("family_index"); });
  RowNamer names(report);
  for (const Benchmark& rows :
       indexed ? GroupByIndex(runs) : GroupByAggregates(runs)) {
    const std::string name = names.Next(rows[0]->Name());
    const bool sampled = !std::ranges::all_of(rows, &Run::IsAggregate);
    for (const Run* run : rows) {
      if (sampled ? !run->IsAggregate() : (*run)["aggregate_name"] == "median")
        Add(name, *run, report);
    }
  }
}

}  // namespace

const Parser kGoogleBenchmark = {"google-benchmark", "row of a benchmark",
                                 Parse};

}  // namespace samerig::parsers
