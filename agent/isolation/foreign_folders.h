// In a user namespace, an overlay cannot copy up a folder of another user or
// group, and so refuses every write beneath it. Making an empty stand-in for
// that folder in the upper layer avoids the copy.
#pragma once

#include <absl/status/status.h>
#include <sys/types.h>

#include <map>

#include "common/base/file.h"

namespace samerig::isolation {

// Maps each such folder's relative path to the mode of its stand-in, which is
// writable only if this user may write to the real folder.
using ForeignFolders = std::map<Path, mode_t>;

// Finds the foreign folders beneath `root` that lead to a place where this user
// may write. The search is bounded, and looks near the top first.
ForeignFolders FindForeignFolders(const Path& root);

absl::Status MakeStandIns(const ForeignFolders& folders, const Path& upper);

}  // namespace samerig::isolation
