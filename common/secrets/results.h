// Redacts the messages that can hold a job's output or its command line.
#pragma once

#include "common/secrets/redactor.h"
#include "samerig/v1/result.pb.h"

namespace samerig::secrets {

// Call these before a launch is judged, so that its results and their history
// go by the same labels.
void RedactSample(const Redactor& redactor, v1::Sample& sample);
void RedactFailure(const Redactor& redactor, v1::Failure& failure);

// Call it once the block is judged, as answers that differ may become equal.
void RedactBlock(const Redactor& redactor, v1::Block& block);

void RedactOutcome(const Redactor& redactor, v1::AttemptOutcome& outcome);

// Redacts everything in the batch except its jobs.
void RedactBatch(const Redactor& redactor, v1::BatchSpec& spec);

}  // namespace samerig::secrets
