// The table of what each run of a branch found for each gating result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "coordinator/service/history/policy/ledger.h"
#include "coordinator/service/sql/database.h"

namespace samerig::history {

// The rows that a finding refers to.
struct FindingRows {
  int64_t series = 0;
  int64_t build = 0;
  int64_t base = 0;
  int64_t environment = 0;
};

// Repeating a call changes nothing.
void WriteFinding(sql::Transaction& transaction, const FindingRows& rows,
                  const Finding& finding);

// Replaces a finding's verdict.
void MarkRegressed(sql::Transaction& transaction, int64_t series,
                   uint64_t batch, const v1::Result& result);

// Those of the runs that follow their branch and are not excluded, by batch.
std::vector<Finding> ReadFindings(sql::Transaction& transaction,
                                  int64_t series);

// What a build gave in one run, as the candidate or as the base.
struct BuildValue {
  uint64_t batch = 0;
  std::string machine;
  double value = 0;
};

// The latest `limit` under those conditions, newest first.
std::vector<BuildValue> ReadingsOf(sql::Transaction& transaction,
                                   int64_t series, const v1::Source& build,
                                   int64_t conditions, uint32_t limit);

}  // namespace samerig::history
