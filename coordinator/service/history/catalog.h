// Joins stored series into the series that users see. A stored series has one
// label and one unit, and is either measured or imported. They are joined when
// read, so that no alias, conversion or import ever rewrites a measurement.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "coordinator/service/history/aliases.h"
#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// A benchmark's current label, and all the labels that it is stored under.
struct Benchmark {
  std::string project;
  std::string label;
  std::vector<std::string> stored_labels;
};

// Returns the benchmarks that match `pattern`, sorted by label.
// InvalidArgument: `pattern` is not RE2.
absl::StatusOr<std::vector<Benchmark>> FindBenchmarks(
    sql::Transaction& transaction, const std::string& project,
    const Aliases& aliases, const std::string& pattern);

Benchmark BenchmarkNamed(const std::string& project, const Aliases& aliases,
                         const std::string& label);

struct StoredSeries {
  int64_t id = 0;
  std::string label;
  std::string unit;
};

// A series as users see it: one or more stored series, read as one.
struct JoinedSeries {
  // The series' name, unit and description, without points or statistics.
  v1::Series head;
  // The part with the latest point comes first. The units of all parts convert
  // to the unit of `head`.
  std::vector<StoredSeries> parts;
  // A built-in metric that never gated.
  bool minor = true;
  // All its points are imported.
  bool imported = true;
  // As in v1::Result.
  bool total_memory = false;
  // The commit time of its newest point.
  int64_t latest_ms = 0;

  std::vector<int64_t> part_ids() const;
};

// An empty field does not filter.
struct SeriesScope {
  std::string target;
  std::string device_model;
  std::string branch;
};

// Returns the benchmark's series that have a point, sorted by suite, metric,
// target, device model and branch, and then latest first. A non-empty
// `branches` replaces the scope's branch; there, "" selects the runs that have
// no branch.
std::vector<JoinedSeries> ReadJoinedSeries(sql::Transaction& transaction,
                                           const Benchmark& benchmark,
                                           const SeriesScope& scope,
                                           std::set<std::string> branches = {});

// A zero or empty field does not filter.
struct PointFilter {
  // By the commit's time.
  int64_t since_ms = 0;
  int64_t until_ms = 0;
  std::string machine;
  uint32_t last = 0;
};

// Returns one point for each run that is not excluded, in commit order and in
// the unit of the series' `head`.
std::vector<v1::Point> PointsOf(sql::Transaction& transaction,
                                const JoinedSeries& joined,
                                const PointFilter& filter);

}  // namespace samerig::history
