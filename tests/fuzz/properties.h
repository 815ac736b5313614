// Properties that must be true for any suite file and any output of a launch.
#pragma once

#include <absl/status/statusor.h>

#include <random>
#include <string>

#include "common/parsers/output.h"
#include "common/suite/plan.h"

namespace samerig::fuzz {

// There is a result, a failure or a skip; values are finite, labels distinct,
// and every string is one that a proto can carry.
absl::Status CheckReadings(const parsers::Readings& readings);

// Either every job can be sent and run, or the error gives a file and a line.
absl::Status CheckPlan(const absl::StatusOr<suite::Plan>& plan);

// `text` with a few pieces cut, repeated or replaced.
std::string Damage(std::string text, std::mt19937& random);

}  // namespace samerig::fuzz
