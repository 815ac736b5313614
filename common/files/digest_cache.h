#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/files/list_files.h"
#include "common/files/packed_digest.h"

namespace samerig::files {

// Reads the file in pieces.
absl::StatusOr<std::string> DigestFile(const Path& path);

// Remembers the digests of one folder's files, so that submitting a large build
// again reads only what changed. A file is known by its inode, size and change
// time, which no program can set back. A file that could be written through a
// memory map without changing that time is not remembered.
class DigestCache {
 public:
  // With an empty `file`, nothing is remembered.
  DigestCache(Path file, Path root);

  // `name` is relative to the root.
  absl::StatusOr<std::string> DigestOf(const std::string& name,
                                       const FileState& state);
  // Writes the cache file, and drops the entries that were not asked for once
  // they are many. Errors are ignored, as they only cost time later.
  void Save() const;

 private:
  // The layout in the cache file. No record spans two sectors, so a crash
  // cannot leave half of one.
  struct Record {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t changed_ns = 0;
    PackedDigest digest = {};
  };

  void Load();

  Path file_;
  Path root_;
  // The records that were loaded, followed by the new ones.
  std::vector<Record> records_;
  size_t loaded_ = 0;
  std::vector<bool> asked_;
  // The last record of each inode.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint32_t> newest_;
};

}  // namespace samerig::files
