#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>
#include <sys/types.h>

#include <optional>
#include <string>

#include "common/base/file.h"
#include "samerig/v1/files.pb.h"

namespace samerig::cache {

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
};

// Hands `path` to `owner`, if there is one, without following a link.
absl::Status GiveTo(const std::optional<Owner>& owner, const Path& path);

// The cache's files, each kept once under its digest and hard-linked into the
// trees that hold it. Links share a mode, so a program is kept apart from a
// plain file of the same bytes. Not thread-safe.
//
// Nothing is flushed to disk. Instead a file is read and checked the first time
// that each agent process uses it, and after that by its size and time.
class BlobFolder {
 public:
  using Entry = v1::Tree::Entry;

  BlobFolder(Path folder, std::optional<Owner> owner)
      : folder_(std::move(folder)), owner_(owner) {}

  // Whether the entry's bytes are here, intact. A damaged copy is removed.
  bool Has(const Entry& entry);
  // Takes over `file`, whose bytes are known to be those of `entry`.
  absl::Status Adopt(const Path& file, const Entry& entry);
  // Puts an entry that Has confirmed at `to`.
  absl::Status Place(const Entry& entry, const Path& to);
  // Whether `path` is still what Place made.
  bool IsPlaced(const Entry& entry, const Path& path) const;

  // Removes the files that no tree holds.
  void Sweep();
  uint64_t Bytes() const;

 private:
  Path PathOf(const Entry& entry, bool executable) const;
  bool Check(const Entry& entry, bool executable);
  absl::Status Seal(const Path& file, bool executable) const;
  absl::Status Copy(const Path& from, const Path& to, bool executable) const;

  Path folder_;
  std::optional<Owner> owner_;
  // Inodes that this process has written or read in full.
  absl::flat_hash_set<ino_t> checked_;
};

}  // namespace samerig::cache
