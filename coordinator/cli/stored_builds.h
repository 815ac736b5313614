// Builds that the lab already holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/cli/command.h"
#include "samerig/v1/job.pb.h"

namespace samerig::cli {

// The build that `@ref` means for `target`. Adds to `notes` what a reader of
// the report should know about the choice.
absl::StatusOr<v1::Source> ResolveRef(Lab& lab, const std::string& ref,
                                      const std::string& target,
                                      std::vector<std::string>& notes);

// The last good build of `branch`, to confirm a suspect against. If there is
// none, `notes` says why.
absl::StatusOr<std::optional<v1::Source>> ResolveLastGood(
    Lab& lab, const std::string& branch, const std::string& target,
    std::vector<std::string>& notes);

}  // namespace samerig::cli
