// Builds that the lab already holds.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/cli/command.h"
#include "samerig/v1/job.pb.h"

namespace samerig::cli {

// The build that `@ref` means for `target`: what the lab knows by that name,
// else what the local git repository does, such as a tag. `merge-base:BRANCH`
// starts from `candidate_commit` if git has it, else from HEAD. Adds to `notes`
// what a reader of the report should know about the choice.
absl::StatusOr<v1::Source> ResolveRef(Lab& lab, const std::string& ref,
                                      const std::string& target,
                                      std::vector<std::string>& notes,
                                      const std::string& candidate_commit = "");

// Calls `ask(ref)`, and after NotFound again with git's commit for `ref`.
absl::Status WithGitFallback(
    const std::string& ref,
    const std::function<absl::Status(const std::string&)>& ask);

// The last good build of `branch`, to confirm a suspect against. If there is
// none, `notes` says why.
absl::StatusOr<std::optional<v1::Source>> ResolveLastGood(
    Lab& lab, const std::string& branch, const std::string& target,
    std::vector<std::string>& notes);

}  // namespace samerig::cli
