// What the daemon itself keeps in --data. docs/agent.md has the layout.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>

#include "common/base/file.h"

namespace samerig::agentd {

// Makes the folder, and holds it against other agents while the result lives.
// One written by a later release is refused untouched.
absl::StatusOr<Fd> ClaimDataFolder(const Path& data);

struct Identity {
  std::string secret;
  // No coordinator can know it yet.
  bool fresh = false;
};

// The machine's own secret, made on first use. Each lab and name has another,
// so that one lab never learns what opens the next.
absl::StatusOr<Identity> LoadIdentity(const Path& data,
                                      const std::string& authority,
                                      const std::string& name);

// Notes how often admins have resumed this machine. True if that is news.
bool NoteResumeCount(const Path& data, uint64_t count);

}  // namespace samerig::agentd
