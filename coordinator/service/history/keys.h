// The ids of history's rows, and the small rows that others refer to.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/job.pb.h"
#include "samerig/v1/result.pb.h"

namespace samerig::history {

// sql::KeyOf, within a project. For the empty project it equals sql::KeyOf, so
// that rows written under schema 1 keep their ids.
int64_t KeyIn(const std::string& project,
              std::initializer_list<absl::string_view> texts);

// Identifies a job across batches, by its suite, name, target and branch.
int64_t JobKey(const std::string& project, const v1::JobSpec& job,
               const std::string& target, const std::string& branch);

// Two values of one series are comparable only if their keys are equal.
int64_t ConditionsKey(const std::string& workload, const std::string& driver,
                      const std::string& unit, bool total_memory);

// Stores `source` and returns the id of its row. An empty source gets a row
// too.
int64_t WriteSource(sql::Transaction& transaction, v1::Source source);

struct Environment {
  std::string machine;
  std::string host;
  std::string driver;
  std::string kernel;
  std::string workload;
};
int64_t WriteEnvironment(sql::Transaction& transaction,
                         const Environment& environment);

}  // namespace samerig::history
