#pragma once

#include <string>

#include "agent/launcher/system.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {

// Gives this mount namespace a root that shows all of the host's, a /proc of
// this pid namespace, and an empty kViewRoot. `stage` is any empty folder.
// Nothing changes on the host.
void EnterOwnRoot(const std::string& stage);

// Carries out the MountSteps that remain in `steps`.
void Mount(Message& steps, const Identity& job);

}  // namespace samerig::launcher
