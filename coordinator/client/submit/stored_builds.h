// Builds that the lab already holds.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "coordinator/client/console/command.h"
#include "samerig/v1/history.pb.h"

namespace samerig::cli {

v1::Source SourceOf(const v1::StoredBuild& build);

// Returns the build that `@ref` means for `target`. The lab is asked first, and
// then the local git repository, which knows tags. When resolving a base, pass
// its batch as `candidate`: a branch then never resolves to that batch's
// commit, and `merge-base:BRANCH` starts from that commit if git has it, else
// from HEAD. Adds remarks about the choice to `notes`, for the report.
absl::StatusOr<v1::Source> ResolveRef(LabClient& lab, const std::string& ref,
                                      const std::string& target,
                                      std::vector<std::string>& notes,
                                      const v1::BatchSpec& candidate = {});

// Calls `ask(ref)`, and after NotFound again with git's commit for `ref`.
absl::Status WithGitFallback(
    const std::string& ref,
    const std::function<absl::Status(const std::string&)>& ask);

// Sets the base of each of `jobs`, which share a target and an `against`
// branch. It is the build of the branch's newest commit that ran the job, other
// than `candidate_commit`. Adds to `notes` which builds were chosen, and how
// many jobs got none.
absl::Status SetBranchBases(LabClient& lab, const std::string& candidate_commit,
                            const std::vector<v1::JobSpec*>& jobs,
                            std::vector<std::string>& notes);

}  // namespace samerig::cli
