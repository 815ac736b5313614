// Runs one command of a job, and says what went wrong with it.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>

#include "agent/isolation/view.h"
#include "agent/measure/bytes.h"
#include "agent/measure/job_log.h"
#include "samerig/v1/result.pb.h"

namespace samerig::measure {

struct ProcessOptions {
  // Keep all output for a parser. Past `output_bytes` that is a failure.
  bool keep_output = false;
  uint64_t output_bytes = 0;
  Path spill_folder;
  // Leave stdout out of the log.
  bool quiet = false;
  // A shell, or a wrapper, reports a signal as the exit code 128 + N.
  bool through_shell = false;
  // The memory limit, for the message that says it was exceeded.
  uint64_t memory_bytes = 0;
};

struct Process {
  isolation::Ending ending;
  // The whole of stdout and stderr. Empty without `keep_output`.
  Bytes out;
  Bytes err;
  // The last lines of both, as valid UTF-8.
  std::string tail;
  // The loader's complaint about an LD_PRELOAD, if it made one.
  std::string ignored_preload;
  // Set if the process failed. Only `kind` and `detail` are filled in.
  std::optional<v1::Failure> failure;
};

v1::Failure MakeFailure(v1::Failure::Kind kind, absl::string_view detail);

// Output's last kTailBytes are enough for a Process's `tail`.
inline constexpr size_t kTailBytes = 4096;
std::string LastLines(absl::string_view bytes);

// The failure that `ending` amounts to, or nullopt if the process succeeded.
std::optional<v1::Failure> Explain(const isolation::Ending& ending,
                                   const isolation::Launch& launch,
                                   const ProcessOptions& options);

// An error is the lab's fault.
absl::StatusOr<Process> RunProcess(isolation::View& view,
                                   const isolation::Launch& launch,
                                   const ProcessOptions& options, JobLog& log);

}  // namespace samerig::measure
