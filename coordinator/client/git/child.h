// Runs git, or a build command, as a child of this process.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace samerig::cli {

struct Child {
  // argv[0] is looked up on the PATH.
  std::vector<std::string> argv;
  // The working folder. Empty means that of this process.
  std::string folder;
  // KEY=VALUE entries that override this process's environment.
  std::vector<std::string> env;
  // Drops GIT_DIR, GIT_INDEX_FILE and similar variables. Git sets them for a
  // hook, and they would make a command in a private checkout act on the user's
  // repository.
  bool other_repository = false;
  // The descriptors to give the child as stdin, stdout and stderr. An input of
  // -1 is empty.
  int input = -1;
  int output = 2;
  int errors = 2;
  // Sends all that the child prints to our stderr with our secrets masked,
  // instead of to `output` and `errors`.
  bool redacted = false;
};

// Runs the child, and returns its exit code, or 128 plus the signal that ended
// it. Cancelled: we were interrupted. FailedPrecondition: it could not start.
absl::StatusOr<int> RunChild(Child child);

}  // namespace samerig::cli
