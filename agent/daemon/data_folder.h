// What the daemon itself keeps in --data. docs/agent.md has the layout.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>

#include "common/base/file.h"

namespace samerig::agentd {

// Makes the folder, and locks it against other agents while the result lives. A
// folder in another release's format is refused and left untouched.
absl::StatusOr<Fd> ClaimDataFolder(const Path& data);

struct Identity {
  std::string secret;
  // The secret has just been made, so the machine must join the lab first.
  bool fresh = false;
};

// Loads the machine's own secret, which is made on first use. Each lab and
// machine name gets a different one, so that one lab never learns the secret
// for another.
absl::StatusOr<Identity> LoadIdentity(const Path& data,
                                      const std::string& authority,
                                      const std::string& name);

// Saves how often admins have resumed this machine. Returns whether the count
// has changed.
bool NoteResumeCount(const Path& data, uint64_t count);

}  // namespace samerig::agentd
