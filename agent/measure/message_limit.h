// Keeps what an attempt reports within what a coordinator takes. A message past
// that would be refused each time it was sent, on every machine in turn.
#pragma once

#include <optional>

#include "samerig/v1/job.pb.h"
#include "samerig/v1/result.pb.h"

namespace samerig::measure {

// The failure to report in place of `block`, if it is too large to send.
std::optional<v1::Failure> CheckBlockSize(const v1::Block& block);

// Cuts the commands and output that failures repeat. If that is not enough, a
// failure takes the place of all that was measured.
void FitOutcome(const v1::JobSpec& job, v1::AttemptOutcome& outcome);

}  // namespace samerig::measure
