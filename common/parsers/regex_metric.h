// What a suite's own regexes find: a metric's number, and the answers.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <span>
#include <string>
#include <vector>

#include "samerig/v1/job.pb.h"

namespace samerig::parsers {

struct MatchedNumber {
  double value = 0;
  std::string unit;
  // One step of the last digit that was printed. For a sum of matches, the
  // steps are summed too.
  double last_digit = 0;
};

// Searches `texts` in order. The unit is the one that the regex captured, if it
// has a group `unit`.
//
// NotFound: nothing matches.
// InvalidArgument: there are too many matches, or one is not a complete number.
absl::StatusOr<MatchedNumber> FindMeasure(
    const v1::MetricSpec& metric, std::span<const absl::string_view> texts);

// Every match, in order. Text that is long or not printable is replaced by a
// digest, so equal lists still mean equal output. With a tolerance, each is a
// finite number. It fails as FindMeasure does.
absl::StatusOr<std::vector<std::string>> FindAnswers(
    const v1::Answer& answer, std::span<const absl::string_view> texts);

}  // namespace samerig::parsers
