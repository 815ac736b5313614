// What every parser is given, and where it puts what it finds.
#pragma once

#include <absl/strings/string_view.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "samerig/v1/job.pb.h"

namespace samerig::parsers {

struct ToolOutput {
  // The job's `output` file, or else standard output.
  absl::string_view results;
  // Standard error.
  absl::string_view messages;
  // Standard output, where `results` is a file.
  absl::string_view printed;
};

struct Metric {
  std::string name;
  std::string unit;
  v1::Better better = v1::BETTER_UNSPECIFIED;
  // Left out unless the job names it, as it mostly repeats another.
  bool on_request = false;
};

inline Metric Time(absl::string_view unit) {
  return {"time", std::string(unit), v1::BETTER_LOWER};
}

// Collects what a parser finds. A row is the tool's name for a test. The empty
// row stands for the whole launch. Rows keep their order, and past the limit on
// results the launch fails.
class Report {
 public:
  struct Series {
    Metric metric;
    // One for each time that the tool printed it.
    std::vector<double> values;
    // Why `values` is empty, if it is.
    std::string flaw;
  };
  struct Row {
    std::string name;
    std::vector<Series> series;
    // The first failure and the first skip. A row that failed has no result.
    std::optional<std::string> failure;
    std::optional<std::string> skip;
  };

  // Fails the row, quoting `source`, unless all of `number` is a finite number.
  void Add(absl::string_view row, const Metric& metric,
           absl::string_view number, absl::string_view source);
  void Add(absl::string_view row, const Metric& metric, double value);
  // Adds a secondary figure, whose bad value does not fail the row. If it is
  // never a finite number, it fails only where it would gate or the job names
  // it.
  void AddCounter(absl::string_view row, const Metric& metric,
                  absl::string_view number);
  // The detail is `problem`, then the quoted `source`.
  void Fail(absl::string_view row, absl::string_view problem,
            absl::string_view source);
  void Skip(absl::string_view row, absl::string_view reason);

  void SetBuildType(absl::string_view type);
  // The tool's complaint that it cannot use a hardware counter.
  void SetUncounted(absl::string_view line) { uncounted_ = std::string(line); }

  const std::string& build_type() const { return build_type_; }
  const std::string& uncounted() const { return uncounted_; }
  const std::vector<Row>& rows() const { return rows_; }
  // A parser calls this with the size of each row or name that it keeps in
  // memory, so that memory stays bounded. False means that the report is full.
  bool Hold(size_t bytes);
  // Fails the launch for exceeding a limit, such as "1000 columns".
  void Overflow(absl::string_view limit);
  // Whether a limit was exceeded. If so, the rest of the output need not be
  // read.
  bool full() const { return full_; }

 private:
  Row& Find(absl::string_view name);
  Series& FindSeries(Row& row, const Metric& metric);

  std::vector<Row> rows_;
  std::map<std::string, size_t> index_;
  // The index of each series in its row, by the row's index and the metric.
  std::map<std::pair<size_t, std::string>, size_t> series_;
  std::string build_type_;
  std::string uncounted_;
  size_t held_bytes_ = 0;
  size_t values_ = 0;
  bool full_ = false;
};

// Keeps apart different tests that a tool gives one name. The first keeps it,
// so that a later row never renames an earlier one; the next is "NAME #2".
class RowNamer {
 public:
  explicit RowNamer(Report& report) : report_(report) {}

  // Returns a unique name for a new test.
  std::string Next(const std::string& name);
  // Like Next, but rows with the same `identity` are repetitions of one test,
  // and get the same name.
  std::string Of(const std::string& name, const std::string& identity);

 private:
  Report& report_;
  std::map<std::string, int> uses_;
  std::map<std::pair<std::string, std::string>, std::string> given_;
};

struct Parser {
  const char* name;
  // What the parser looks for, to complete the message "found no ...".
  const char* expects;
  // A report that stays empty is a failure.
  void (*parse)(const ToolOutput& output, Report& report);
};

// nullptr if there is none of that name.
const Parser* FindParser(absl::string_view name);

extern const Parser kBenchdnn;
extern const Parser kClpeak;
extern const Parser kComputeBenchmarks;
extern const Parser kEsimd;
extern const Parser kGoogleBenchmark;
extern const Parser kGromacs;
extern const Parser kHyperfine;
extern const Parser kLlamaBench;
extern const Parser kNvbench;
extern const Parser kPerfResult;
extern const Parser kPytestBenchmark;
extern const Parser kSyclBench;
extern const Parser kVelocityBench;

}  // namespace samerig::parsers
