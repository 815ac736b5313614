// Sampling a side with Linux's perf. It needs no hardware counter.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "agent/measure/side.h"
#include "common/profile/stacks.h"

namespace samerig::measure {

struct Sampling {
  // The processor time between two samples.
  double period_seconds = 0.001;
  // Finds callers from copies of the stack, which code without frame pointers
  // needs. It takes 8 KiB a sample.
  bool unwinds = false;
};

// The shortest period that the kernel allows now.
double ShortestPeriod();

// Tries perf in the side's view. If it cannot sample, the failure says what to
// install or set.
absl::StatusOr<JobFailure> CheckPerf(Side& side);

// The words that go before a command, to record it.
std::vector<std::string> PerfPrefix(const Side& side, const Sampling& sampling);

// The words that go before the side's service, so that perf can find it.
std::vector<std::string> PidFilePrefix(const Side& side);
// The words that go before a command, to record that service while it runs.
std::vector<std::string> ServicePerfPrefix(const Side& side,
                                           const Sampling& sampling);

enum class Recorded { kCommand, kService };

struct Recording {
  JobFailure job_failure;
  // perf could not keep up, so some samples are missing.
  bool lost_samples = false;
};
// Adds the side's last recording to `stacks`.
absl::StatusOr<Recording> ReadRecording(Side& side, Recorded recorded,
                                        profile::Stacks& stacks);

// A failed process, as a failure of the profile.
JobFailure ProfileFailure(const Side& side, const Process& process);

}  // namespace samerig::measure
