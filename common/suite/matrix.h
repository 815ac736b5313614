// Writes out a suite's matrices.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/suite/benchmark.h"
#include "common/suite/suite.h"

namespace samerig::suite {

// `earlier` plus the number of benchmarks in the suite. It reads no more than
// the matrices' sizes, and fails at the first matrix that takes the count past
// kMaxJobs.
absl::StatusOr<size_t> CountBenchmarks(const Suite& suite, size_t earlier);

// One benchmark for each row of the definition's matrix, with the last name
// varying fastest. `fallbacks` stand for the inputs that were not given.
absl::StatusOr<std::vector<Benchmark>> ExpandMatrix(
    const Definition& definition, const std::vector<std::string>& targets,
    const Variables& fallbacks, Workload& workload);

}  // namespace samerig::suite
