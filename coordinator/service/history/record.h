// Adding a finished job to history.
#pragma once

#include <cstdint>
#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::history {

struct FinishedJob {
  // Includes its spec and its outcome.
  const v1::Job& job;
  const v1::BatchSpec& batch;
  const std::string& device_model;
  // It was stored before the lab kept baselines. The caller reviews its series.
  bool inherited = false;
};

// Call it in the transaction that stores the outcome. Only an ordinary batch
// adds points, and only to its own branch. Repeating a call changes nothing.
void RecordJob(sql::Transaction& transaction, const FinishedJob& finished);

void ForgetCalibrations(sql::Transaction& transaction,
                        const std::string& machine);

// The id of the row in `job_times` for jobs like this one.
int64_t JobTimeKey(const std::string& project, const v1::JobSpec& job);

// Whether this is a built-in metric that history hides by default, because it
// would crowd out the metrics that the user asked for.
bool IsMinor(const v1::Result& result, const v1::AttemptOutcome& outcome);

}  // namespace samerig::history
