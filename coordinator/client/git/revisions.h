// Resolves what the user typed to commits of the current repository. Each error
// gives its cause and a remedy.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/base/file.h"

namespace samerig::cli {

// The top folder of the user's working tree.
absl::StatusOr<Path> WorkingTreeTop();

// The full hash of any revision. A branch may be only a remote's, as in CI.
absl::StatusOr<std::string> FindCommit(const std::string& revision);

// The branch that a remote's HEAD names, else main, master or the like.
absl::StatusOr<std::string> DefaultBranch();

// Returns the commit at which `head` diverged from `branch`, considering both
// the local branch and the remotes' copies of it.
absl::StatusOr<std::string> MergeBase(const std::string& branch,
                                      const std::string& head);

// Returns `cause`, followed in a shallow clone by advice on how to deepen it.
std::string WithShallowCloneHint(const std::string& cause);

}  // namespace samerig::cli
