// Maps results between the intel/llvm benchmark scripts and our shipped suites.
#pragma once

#include <absl/strings/string_view.h>

#include <string>

#include "samerig/v1/result.pb.h"

namespace samerig::parsers {

// The fields of one entry of their `results`.
struct ScriptsResult {
  absl::string_view suite;
  absl::string_view label;
  double value = 0;
  absl::string_view unit;
  bool lower_is_better = true;
};

// The sample that a shipped suite gives for the same measurement: the same
// label, metric, unit and direction. A wrongly stored unit or direction is put
// right. Results of other suites keep theirs, with `μs` spelled `us`.
v1::Sample SampleOfScripts(const ScriptsResult& result);

// The shipped suite for one of theirs: "Velocity Bench" is "velocity-bench".
// Any other name stays as it is.
std::string SuiteOfScripts(absl::string_view suite);

// These map our names back to theirs, for writing the scripts' files.
std::string SuiteForScripts(absl::string_view suite);
std::string UnitForScripts(absl::string_view label, absl::string_view unit);

}  // namespace samerig::parsers
