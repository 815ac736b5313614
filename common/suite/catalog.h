// The benchmarks of a batch's suites that the preset and the filter choose.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "common/suite/benchmark.h"
#include "common/suite/selection.h"
#include "common/suite/suite.h"

namespace samerig::suite {

// Returns a list for each suite. Every benchmark is checked, chosen or not, and
// choosing none is an error.
absl::StatusOr<std::vector<std::vector<Benchmark>>> ChooseBenchmarks(
    const std::vector<Suite>& suites, const Selection& selection,
    const CheckedSelection& choices, Workload& workload);

}  // namespace samerig::suite
