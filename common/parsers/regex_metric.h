// A number that a suite's `regex` finds.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <span>
#include <string>

#include "samerig/v1/job.pb.h"

namespace samerig::parsers {

struct Measure {
  double value = 0;
  std::string unit;
};

// Searches `texts` in order. The unit is the one that the regex captured, if it
// has a group `unit`.
//
// NotFound: nothing matches.
// InvalidArgument: too much matches, or what does is not one whole number.
absl::StatusOr<Measure> FindMeasure(const v1::MetricSpec& metric,
                                    std::span<const absl::string_view> texts);

}  // namespace samerig::parsers
