// From a queued batch to its report and exit code.
#pragma once

#include "coordinator/client/console/command.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::cli {

enum class OnInterrupt { kCancel, kLeaveRunning };

// Waits for the batch to end, with progress on stderr, and through restarts of
// the coordinator. Cancelled: Ctrl-C, and the message says what became of it.
absl::StatusOr<v1::Batch> Wait(LabClient& lab, uint64_t batch,
                               OnInterrupt on_interrupt);

// Submits (draft.h) and waits. Ctrl-C cancels the batch, unless its key was
// used before, in which case the batch belongs to an earlier caller.
absl::StatusOr<v1::Batch> SubmitAndWait(LabClient& lab, v1::BatchSpec spec);

// The batch as it stands. `benchmark` is as in GetReportRequest.
absl::StatusOr<v1::Report> FetchReport(LabClient& lab, uint64_t batch,
                                       bool with_blocks = false,
                                       const std::string& benchmark = "");

}  // namespace samerig::cli
