// The mode, date and owner of what the cache lays out.
#pragma once

#include <absl/status/statusor.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "samerig/v1/files.pb.h"

namespace samerig::cache {

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
};

// The attributes that change when a file or folder is written or replaced.
// Comparing them detects damage without reading the file.
struct Stamp {
  ino_t inode = 0;
  uint64_t size = 0;
  int64_t date_ns = 0;
  mode_t mode = 0;
  bool operator==(const Stamp&) const = default;
};

Stamp StampOf(const struct stat& info);

// The mode to give `entry` on disk. It always lets the owner read, or the agent
// could not check or remove the entry.
mode_t ModeOf(const v1::Tree::Entry& entry);
int64_t DateOf(const v1::Tree::Entry& entry);

// Gives `name`, in the open `folder`, the mode and date of `entry`, and hands
// it to `owner` if there is one. `name` must be of the same kind as `entry`.
absl::StatusOr<Stamp> ApplyAttributes(int folder, const char* name,
                                      const v1::Tree::Entry& entry,
                                      const std::optional<Owner>& owner);

}  // namespace samerig::cache
