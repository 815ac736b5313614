// What a Lab asks its owner to do.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>
#include <vector>

#include "coordinator/service/state/records.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::state {

// One stream from an agent. The server picks the numbers: never 0, rising, and
// never used twice.
using SessionId = uint64_t;

struct AgentMessage {
  SessionId session = 0;
  v1::SessionResponse response;
};

// The Lab has forgotten this session: finish its stream with `status`.
struct ClosedSession {
  SessionId session = 0;
  absl::Status status;
};

struct Quarantine {
  std::string machine;
  std::string device;
  std::string reason;
};

// Commit `changes` first. Nothing else here, and no reply to a client, may be
// sent before these and all earlier changes are on disk.
struct Effects {
  Changes changes;
  // At most one for each session. Each is a whole state, so a later one may
  // replace an earlier one that is still unsent.
  std::vector<AgentMessage> messages;
  std::vector<ClosedSession> closed;
  // Unfinished batches whose progress has changed, or that have new events.
  std::vector<uint64_t> changed_batches;
  // Each includes its spec. The Lab no longer holds these batches.
  std::vector<v1::Batch> ended_batches;
  std::vector<Quarantine> quarantines;
  // For each attempt that was assigned, how long its job had waited.
  std::vector<double> waited_seconds;
  // For the log: a machine came or was lost, a job is retried, and so on.
  std::vector<std::string> notices;
};

}  // namespace samerig::state
