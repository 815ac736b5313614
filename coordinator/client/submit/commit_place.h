// Where a commit stands in its branch, as far as the client can tell.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>

#include "samerig/v1/job.pb.h"

namespace samerig::cli {

// Returns Unix milliseconds for a date, for a time as git or a hosting service
// such as GitHub prints it, or for Unix seconds.
absl::StatusOr<int64_t> ParseCommitTime(const std::string& text);

// None unless the working folder's repository has the commit.
std::optional<v1::CommitPlace> GitPlace(const std::string& commit);

}  // namespace samerig::cli
