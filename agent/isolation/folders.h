#pragma once

#include <absl/status/status.h>

#include <optional>
#include <stop_token>

#include "agent/isolation/user.h"
#include "common/base/file.h"

namespace samerig::isolation {

// Compares the paths as text, and follows no link. A folder is within itself.
bool IsWithin(const Path& path, const Path& folder);

struct CopyOptions {
  // Absent leaves the copy to the agent's user.
  std::optional<User> owner;
  // In place of `owner`, each copy keeps that of its original.
  bool same_owners = false;
  // Lets everybody read the copy, and only its owner write to it.
  bool open_to_all = false;
  // Leaves out what not everybody may read, so that a root agent hands a job
  // nothing that the job could not have read itself.
  bool public_only = false;
  std::stop_token stop;
};

// Copies folders, plain files and links, with their modes and times, into `to`,
// which is made if absent. It keeps the files that are there already, and
// follows no link beneath `from`.
absl::Status CopyFolder(const Path& from, const Path& to,
                        const CopyOptions& options);

// Removes what earlier jobs left. If something cannot be removed, such as a
// file that root made immutable, `path` is moved aside and logged, so that the
// agent can start.
void ClearLeftovers(const Path& path);

// Makes one folder that anybody may read, whatever the umask.
absl::Status MakeOwnedFolder(const Path& path,
                             const std::optional<User>& owner);

}  // namespace samerig::isolation
