// Starts other programs. Only the launcher, which clones into namespaces, has a
// way of its own.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig {

// Stands for /dev/null in SpawnOptions::descriptors.
inline constexpr int kNullDevice = -1;

struct SpawnOptions {
  // If argv[0] has no slash, it is looked up on our PATH.
  std::vector<std::string> argv;
  // KEY=VALUE entries. By default the child inherits our environment.
  std::optional<std::vector<std::string>> env;
  // The child's working directory. By default it is ours.
  Path folder;
  // Our descriptors that become the child's 0, 1, 2 and so on, in that order.
  std::vector<int> descriptors = {kNullDevice, 1, 2};
  // Whether the child also gets the descriptors that we inherited, such as
  // make's jobserver.
  bool keep_inherited = false;
  // Starts the child in a new session, which the terminal's signals do not
  // reach.
  bool own_session = false;
};

// The caller waits for the child. It starts with no signal blocked, and with
// SIGPIPE fatal even if we ignore it. An error names the program.
absl::StatusOr<pid_t> Spawn(SpawnOptions options);

// Waits, and gives the exit code, or 128 plus the signal that ended the child.
// While it runs `tick` is called every few milliseconds, and may signal it.
absl::StatusOr<int> AwaitChild(pid_t pid, const std::function<void()>& tick);

// A file in memory for a child's input or output. Unlike a pipe, it never fills
// while we wait.
absl::StatusOr<Fd> MemoryFile(absl::string_view content = "");
absl::StatusOr<std::string> ReadMemoryFile(const Fd& file);

}  // namespace samerig
