#pragma once

#include <absl/status/status.h>

#include <stop_token>
#include <string>

#include "agent/daemon/data_folder.h"
#include "agent/daemon/shared_agent.h"

namespace samerig::rpc {
class Connection;
struct Token;
}  // namespace samerig::rpc

namespace samerig::agentd {

struct SessionSettings {
  std::string machine;
  Identity identity;
  // The token that the admin gave, and `--server`.
  const rpc::Token& token;
  std::string server;
  // The connection that authenticates with the machine's own secret.
  rpc::Connection& own;
};

// Keeps the agent's one stream open, joining the lab when it must and
// reconnecting through any outage. Returns OK on a stop, and otherwise why
// trying again is useless.
absl::Status KeepSession(const SessionSettings& settings, SharedAgent& agent,
                         const std::stop_token& stop);

}  // namespace samerig::agentd
