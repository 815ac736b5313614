#pragma once

#include <absl/strings/string_view.h>

#include "common/base/file.h"

namespace samerig::files {

// Replaces a file in the client's cache of digests and listings, and keeps that
// folder to 1 GiB by removing the oldest files. Nothing is flushed, so readers
// must detect damage. Errors are ignored, as they only cost time later.
void WriteCacheFile(const Path& file, absl::string_view bytes);

}  // namespace samerig::files
