#pragma once

#include <absl/status/status.h>

#include "agent/daemon/options.h"

namespace samerig::agentd {

// Serves the lab until a signal, the end of its lifetime or idle time, or the
// coordinator's refusal. Call it before any thread has started.
absl::Status Serve(const Options& options);

// Prints this machine for `samerig doctor`.
absl::Status PrintMachine(Options options);

}  // namespace samerig::agentd
