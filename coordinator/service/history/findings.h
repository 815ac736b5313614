// The table of what each run of a branch found for each gating result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "coordinator/service/history/policy/ledger.h"
#include "coordinator/service/sql/database.h"

namespace samerig::history {

// The ids of the rows in other tables that a finding refers to.
struct FindingRows {
  int64_t series = 0;
  int64_t build = 0;
  int64_t base = 0;
  int64_t environment = 0;
};

// Repeating a call changes nothing.
void WriteFinding(sql::Transaction& transaction, const FindingRows& rows,
                  const Finding& finding);

// Replaces a stored finding's result with `result`, marked as regressed.
void MarkRegressed(sql::Transaction& transaction, int64_t series,
                   uint64_t batch, const v1::Result& result);

// Returns the series' findings, sorted by batch. Leaves out runs that are
// excluded or do not follow their branch (see Run::follows).
std::vector<Finding> ReadFindings(sql::Transaction& transaction,
                                  int64_t series);

// What a build gave in one run, as the candidate or as the base.
struct BuildValue {
  uint64_t batch = 0;
  std::string machine;
  double value = 0;
};

// Returns the latest `limit` values of `build` that were measured under
// `conditions` (a ConditionsKey), newest first.
std::vector<BuildValue> ReadBuildValues(sql::Transaction& transaction,
                                        int64_t series, const v1::Source& build,
                                        int64_t conditions, uint32_t limit);

}  // namespace samerig::history
