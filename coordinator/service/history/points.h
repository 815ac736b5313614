// Writing one point, with the rows of its series.
#pragma once

#include <cstdint>
#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// What the points of one job, or of one imported run, have in common.
struct Origin {
  int64_t run = 0;
  // The time of the run's CommitPlace.
  int64_t time_ms = 0;
  int64_t environment = 0;
  std::string project;
  std::string branch;
  std::string target;
  std::string device_model;
  // Empty and 0 for an import.
  std::string job_name;
  int64_t job_key = 0;
};

struct PointTraits {
  // A built-in metric that history hides by default. See IsMinor.
  bool minor = false;
  bool total_memory = false;
};

struct WrittenPoint {
  int64_t series = 0;
  // True only for an imported point that was not stored before.
  bool added = false;
};

WrittenPoint WritePoint(sql::Transaction& transaction, const Origin& origin,
                        const v1::ImportedRun::Value& value,
                        const PointTraits& traits);

}  // namespace samerig::history
