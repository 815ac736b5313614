#pragma once

#include <absl/status/status.h>

#include <vector>

#include "samerig/v1/agent.pb.h"

namespace samerig::core {

// An attempt as a spool finds it after a restart.
struct SpooledAttempt {
  v1::AttemptId id;
  // All events from the first on, including those already acknowledged.
  std::vector<v1::AttemptEvent> events;
};

// Keeps attempts' events on the agent's disk. What a call wrote survives a
// crash of the agent, but survives a crash of the machine only after Sync.
// Until then an attempt may lose its latest events, or vanish whole, and its
// job is then run again.
class Spool {
 public:
  virtual ~Spool() = default;

  virtual absl::Status Begin(const v1::AttemptId& id) = 0;
  // After a failure, nothing more is appended to that attempt.
  virtual absl::Status Append(const v1::AttemptId& id,
                              const v1::AttemptEvent& event) = 0;
  virtual void Sync(const v1::AttemptId& id) = 0;
  virtual void Forget(const v1::AttemptId& id) = 0;
};

}  // namespace samerig::core
