// The basic mount operations from which views are built.
#pragma once

#include <string>

#include "agent/launcher/system.h"

namespace samerig::launcher {

void Bind(const std::string& source, const std::string& target, int more = 0);
// Adds flags, such as MS_RDONLY, to the mount at `target`.
void Restrict(const std::string& target, unsigned long flags);
void MountMemory(const std::string& target, const std::string& options);
// Covers a file or folder with one that nobody can open.
void Hide(const std::string& target, bool folder);

// Makes `entry` of the folder `from` appear in the folder `to`.
void Mirror(const Entry& entry, const std::string& from, const std::string& to);

// Gives this mount namespace a root that shows all of the host's, a /proc of
// this pid namespace, and an empty kViewRoot. `stage` is any empty folder.
// Nothing changes on the host.
void EnterOwnRoot(const std::string& stage);

// Makes all of this namespace read-only, but for /proc and `scratch`.
void SealHost(const std::string& scratch);

}  // namespace samerig::launcher
