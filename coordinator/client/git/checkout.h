// Private checkouts. Each is a repository of its own that borrows the objects
// of the user's, so that a build can ask git, and can change nothing of theirs.
#pragma once

#include <absl/status/status.h>

#include <string>

#include "common/base/file.h"

namespace samerig::cli {

// Makes `folder` a repository that shares the objects and has the tags of the
// one at `origin`, with no file checked out. Repeating it keeps what is there.
absl::Status InitSharedRepository(const Path& origin, const Path& folder);

// Puts `commit` of the checkout `origin` in `folder`, with its submodules. Only
// a submodule's commit that `origin` lacks is fetched. Untracked files stay,
// and unchanged ones keep their dates.
absl::Status CheckOut(const Path& origin, const std::string& commit,
                      const Path& folder);

}  // namespace samerig::cli
