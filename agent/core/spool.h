#pragma once

#include <absl/status/status.h>

#include <vector>

#include "samerig/v1/agent.pb.h"

namespace samerig::core {

// An attempt as a spool finds it after a restart.
struct SpooledAttempt {
  v1::AttemptId id;
  // From the first. Those acknowledged are among them.
  std::vector<v1::AttemptEvent> events;
};

// The agent's disk. What a call wrote survives the agent's death. It survives
// the machine's only after Sync; until then an attempt may lose its latest
// events, or vanish whole, and its job is then run again.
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
