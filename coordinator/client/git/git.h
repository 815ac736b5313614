// Runs git commands. A failure is FailedPrecondition, and quotes git's message.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::cli {

// The lines that `git ARGUMENTS` prints, in the repository that the user's
// working folder is in.
absl::StatusOr<std::vector<std::string>> Git(
    const std::vector<std::string>& arguments);

// Returns all that git prints when run in the repository at `folder`, with
// hooks disabled.
absl::StatusOr<std::string> GitIn(const Path& folder,
                                  const std::vector<std::string>& arguments,
                                  const std::string& input = "");

// Returns the first line of GitIn's output, or "" if git fails.
std::string GitValueIn(const Path& folder,
                       const std::vector<std::string>& arguments);

// The entries of what git prints under `-z`.
std::vector<std::string> SplitEntries(const std::string& output);

// The full hash of a tag, branch or any other revision. Nothing if there is no
// such commit, no repository or no git.
std::optional<std::string> GitCommit(const std::string& revision);

// Abbreviates a hash for messages.
inline std::string ShortCommit(const std::string& commit) {
  return commit.substr(0, 12);
}

}  // namespace samerig::cli
