#pragma once

#include "common/base/file.h"
#include "common/flags/flags.h"

namespace samerig::flags {

// An empty file is an empty map. Errors give file and line.
absl::StatusOr<ConfigNode> ReadConfig(const Path& path);

}  // namespace samerig::flags
