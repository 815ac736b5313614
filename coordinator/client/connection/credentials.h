#pragma once

#include <optional>

#include "common/rpc/token.h"
#include "coordinator/client/console/command.h"

namespace samerig::cli {

// Reads a token file, and registers it so that this user's agents hide it from
// jobs.
absl::StatusOr<rpc::Token> ReadOwnToken(const Path& file);

// Call this when a token is read from or written to `descriptor`. If that is a
// file, this user's agents will hide it from jobs.
void HideTokenAt(int descriptor);

// Where `samerig login` keeps its token.
absl::StatusOr<Path> LoginPath();

// Returns the token from --token-file, or else from SAMERIG_TOKEN. If one is
// set but empty, that is an error and not the same as having no token.
absl::StatusOr<std::optional<rpc::Token>> GivenToken(
    const CommonOptions& options);

// The given token, else the saved one. None means the local lab.
absl::StatusOr<std::optional<rpc::Token>> FindToken(
    const CommonOptions& options);

}  // namespace samerig::cli
