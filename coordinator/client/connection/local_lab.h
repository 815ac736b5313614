// The lab that `samerig` runs for itself when it has no token.
//
// Every `samerig` that uses one home shares one coordinator, which reads a
// named pipe that they all hold open: it stops when the last has gone, however
// that happens. The agent belongs to the one `samerig` that is measuring.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/rpc/token.h"
#include "coordinator/client/connection/daemon.h"

namespace samerig::rpc {
class Connection;
}

namespace samerig::cli {

class LocalLab {
 public:
  // Starts the coordinator, unless it is running. Cancels the batches of any
  // `samerig` that was killed.
  static absl::StatusOr<std::unique_ptr<LocalLab>> Join(const Path& home);
  // Returns once the daemons that nobody else needs have gone.
  ~LocalLab();

  // Waits for any other measuring `samerig`, then starts the agent and returns
  // once it has joined. Does nothing the second time.
  absl::Status StartAgent();

  // Returns an Internal error that quotes the log if a daemon has died.
  absl::Status CheckAlive() const;

  const Path& home() const { return home_; }
  // The local lab's admin token.
  const rpc::Token& token() const { return token_; }
  const std::shared_ptr<rpc::Connection>& connection() const {
    return connection_;
  }

 private:
  explicit LocalLab(const Path& home);
  absl::Status ShareOrStartCoordinator();
  absl::Status StartCoordinator();
  absl::Status Connect();
  absl::Status CancelOrphans();
  absl::Status WriteAgentToken();
  // Polls `ready` until it is OK, while the daemons live.
  absl::Status Await(absl::string_view what,
                     const std::function<absl::Status()>& ready) const;

  Path home_;
  Fd home_folder_;
  Daemon coordinator_;
  Daemon agent_;
  // A shared lock that every user of the coordinator holds.
  Fd membership_;
  // An exclusive lock, held by the one `samerig` that is measuring.
  Fd measuring_lock_;
  Fd coordinator_lifeline_;
  Fd agent_lifeline_;
  rpc::Token token_;
  std::shared_ptr<rpc::Connection> connection_;
};

}  // namespace samerig::cli
