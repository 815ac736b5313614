#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>

namespace samerig::bench {

// Runs `count` agents until it is killed. Each has the real agent's protocol
// core and back-off, its own TLS connection, and the label `simulated=true`. It
// starts no process and has no disk: a job `sleep SECONDS` waits that long, and
// sends made-up blocks, logs and results.
//
// Each time that a job follows another on an agent, a line on stdout gives the
// steady clock and how long the device stood free, both in seconds.
absl::Status SimulateAgents(const std::string& token_file, int64_t count);

}  // namespace samerig::bench
