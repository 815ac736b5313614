// From stored series to the ones that users see. A stored series has one label
// and one unit, and is either measured or imported. They are joined on reading,
// so that no alias, conversion or import ever rewrites a measurement.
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

// A present label, with those that it had before.
struct Benchmark {
  std::string project;
  std::string label;
  std::vector<std::string> stored_labels;
};

// By label. InvalidArgument: `pattern` is not RE2.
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

// The stored series that read as one.
struct JoinedSeries {
  // Without points, or anything that comes from them.
  v1::Series head;
  // The one with the latest point first. All convert to the unit of `head`.
  std::vector<StoredSeries> parts;
  // A built-in metric that never gated.
  bool minor = true;
  // No suite has measured it yet.
  bool imported = true;
  // As in v1::Result.
  bool total_memory = false;
  // The place of its newest point.
  int64_t latest_ms = 0;

  std::vector<int64_t> part_ids() const;
};

// An empty field does not filter.
struct SeriesScope {
  std::string target;
  std::string device_model;
  std::string branch;
};

// By suite, metric, target, device model and branch, and then the latest first.
// Each has a point. Any `branches` stand for that of `place`, and among them an
// empty name is no branch.
std::vector<JoinedSeries> LinesOf(sql::Transaction& transaction,
                                  const Benchmark& benchmark,
                                  const SeriesScope& place,
                                  std::set<std::string> branches = {});

// A zero or empty field does not filter.
struct PointFilter {
  // By the commit's time.
  int64_t since_ms = 0;
  int64_t until_ms = 0;
  std::string machine;
  uint32_t last = 0;
};

// In the line's unit, in commit order, and one for each run that is not
// excluded.
std::vector<v1::Point> PointsOf(sql::Transaction& transaction,
                                const JoinedSeries& line,
                                const PointFilter& filter);

}  // namespace samerig::history
