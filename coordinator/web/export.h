#pragma once

#include <optional>
#include <string>

#include "common/base/file.h"
#include "coordinator/web/source.h"

namespace samerig::web {

// Writes the regressions and the history of the project `only`, or else of all,
// as a site that needs no server, and returns how many benchmarks it has. It
// holds no token, log or artifact.
//
// FailedPrecondition: `folder` holds something, and is not an earlier export.
// An earlier one is replaced, and other files beside it stay.
absl::StatusOr<size_t> Export(Source& source,
                              const std::optional<std::string>& only,
                              const Path& folder);

// Fails as Export would for this folder, so that a caller can check it before
// connecting to a lab.
absl::Status CheckExportFolder(const Path& folder);

}  // namespace samerig::web
