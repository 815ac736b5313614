#pragma once

#include <absl/strings/str_format.h>

#include <string>

#include "common/parsers/output.h"

namespace samerig::parsers {

// A line for each result, as "label|metric 1.5 ms lower", then one for each
// failure and each skip.
inline std::string Summary(const Readings& readings) {
  std::string text;
  for (const v1::Sample& sample : readings.samples) {
    constexpr const char* kBetter[] = {"", " lower", " higher"};
    absl::StrAppendFormat(&text, "%s|%s %.10g %s%s\n", sample.benchmark(),
                          sample.metric(), sample.value(), sample.unit(),
                          kBetter[sample.better()]);
  }
  for (const v1::Failure& failure : readings.failures) {
    absl::StrAppendFormat(
        &text, "%s|%s %s\n", failure.benchmark(),
        failure.kind() == v1::Failure::KIND_MISSING ? "MISSING" : "OUTPUT",
        failure.detail());
  }
  for (const v1::Skip& skip : readings.skipped)
    absl::StrAppendFormat(&text, "%s|SKIP %s\n", skip.benchmark(),
                          skip.reason());
  return text;
}

}  // namespace samerig::parsers
