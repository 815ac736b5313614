// A daemon of the local lab. It keeps its log file locked for as long as it or
// any child of it lives, so any `samerig` can tell whether it runs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::cli {

// Opens `path`, making it if need be, and takes flock's `operation` on it.
// The result is not valid if the operation has LOCK_NB and would have waited.
absl::StatusOr<Fd> TakeLock(const Path& path, int operation);

class Daemon {
 public:
  // `role` is `coordinator` or `agent`.
  Daemon(Path home, std::string role);

  // Starts the daemon in `home`, where the terminal's signals do not reach it.
  // It runs until every write end of the pipe `lifeline` has closed. This first
  // waits for any earlier instance to exit.
  absl::Status Start(std::vector<std::string> arguments, const Fd& lifeline);

  // Returns an Internal error that quotes the log if the daemon is not running.
  absl::Status CheckAlive() const;

  // Waits for the daemon to exit; close its lifeline first. If this object
  // started it and it takes too long, it is killed.
  absl::Status AwaitExit();

 private:
  Path LogPath() const { return home_ / (role_ + ".log"); }
  bool Running() const;

  Path home_;
  std::string role_;
  pid_t pid_ = 0;
};

}  // namespace samerig::cli
