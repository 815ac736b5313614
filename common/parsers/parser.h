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

// A row is the tool's name for a test. The empty row stands for the whole
// launch. Rows keep their order, and past the limit on results the launch
// fails.
class Report {
 public:
  struct Series {
    Metric metric;
    // One for each time that the tool printed it.
    std::vector<double> values;
  };
  struct Row {
    std::string name;
    std::vector<Series> series;
    // The first of each. A row that failed has no result.
    std::optional<std::string> failure;
    std::optional<std::string> skip;
  };

  // Fails the row, quoting `source`, unless all of `number` is a finite number.
  void Add(absl::string_view row, const Metric& metric,
           absl::string_view number, absl::string_view source);
  void Add(absl::string_view row, const Metric& metric, double value);
  // The detail is `problem`, then the quoted `source`.
  void Fail(absl::string_view row, absl::string_view problem,
            absl::string_view source);
  void Skip(absl::string_view row, absl::string_view reason);

  const std::vector<Row>& rows() const { return rows_; }
  // A parser that holds rows back calls this with their number. False means
  // that there are too many, and that the launch has failed.
  bool HasRoomFor(size_t rows);

 private:
  Row& Find(absl::string_view name);

  std::vector<Row> rows_;
  std::map<std::string, size_t> index_;
  size_t series_ = 0;
  size_t values_ = 0;
  bool full_ = false;
};

struct Parser {
  const char* name;
  // What it looks for, to finish "found no ...".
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
