// A job can run as the same user as a coordinator or a client on its machine.
// So each program lists its keys, tokens and databases in a folder of that
// user's, and the user's agents hide from jobs whatever is listed.
#pragma once

#include <absl/status/status.h>
#include <sys/types.h>

#include <optional>
#include <vector>

#include "common/base/file.h"

namespace samerig::secrets {

// The folder that holds the list. It depends on no environment variable, so
// that a service and a shell agree on it.
Path PrivateList();

// Adds a file or folder to the list, for as long as it exists. A path that is
// missing, or is a pipe, socket or device, is ignored.
absl::Status KeepFromJobs(const Path& path, const Path& list = PrivateList());

// Returns the listed paths, with links resolved, and removes the entries of
// those that no longer exist. With a `reader`, it leaves out paths that this
// user cannot open anyway.
std::vector<Path> PrivatePaths(const Path& list = PrivateList(),
                               std::optional<uid_t> reader = std::nullopt);

}  // namespace samerig::secrets
