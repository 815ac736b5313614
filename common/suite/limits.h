// The most that a suite may ask for. docs/suites.md lists the same figures.
#pragma once

#include <cstddef>

namespace samerig::suite {

// One file. common/yaml/document.h has further limits.
inline constexpr size_t kMaxFileBytes = size_t{4} << 20;
inline constexpr size_t kMaxNameBytes = 1000;
// The job of `samerig run -- COMMAND` is named after this much of the command.
inline constexpr size_t kCommandNameBytes = 200;

// One suite, with all that it includes.
inline constexpr size_t kMaxFiles = 100;
inline constexpr size_t kMaxTargets = 1000;

// One job.
inline constexpr size_t kMaxMetrics = 1000;
inline constexpr int kMaxLaunches = 10000;
inline constexpr int kMaxDevices = 64;
inline constexpr int kMaxCores = 4096;

// One batch: the most benchmarks or jobs, and the total size of their text.
inline constexpr size_t kMaxJobs = 20000;
inline constexpr size_t kMaxExpandedBytes = size_t{64} << 20;

}  // namespace samerig::suite
