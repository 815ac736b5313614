#pragma once

#include <vector>

#include "agent/isolation/launcher.h"
#include "common/base/file.h"

namespace samerig::isolation {

// What a job that starts now must not read: the agent's own files, and those of
// the coordinators, clients and other agents of its user. No path has a link.
std::vector<Path> HiddenPaths(const IsolationSetup& isolation_setup);

// Whether Landlock may hide this path. Landlock also blocks new files in the
// folders above a hidden path, so the path must not lie in a temporary or
// `writable` folder, where jobs read back what they write.
bool LandlockCanHide(const Path& hidden,
                     const std::vector<Path>& writable = {});

}  // namespace samerig::isolation
