// How much of a disk files take, and how much is left.
#pragma once

#include <sys/stat.h>

#include <cstdint>

#include "common/base/file.h"

namespace samerig::isolation {

// An amount of bytes and of files, since a file system can run out of either.
struct DiskAmount {
  uint64_t bytes = 0;
  uint64_t files = 0;

  void Add(const struct stat& file);
  DiskAmount operator+(DiskAmount other) const {
    return {bytes + other.bytes, files + other.files};
  }
  // Neither field goes below 0.
  DiskAmount operator-(DiskAmount other) const;
  bool operator==(const DiskAmount&) const = default;
  // In bytes or in files.
  bool Exceeds(DiskAmount other) const {
    return bytes > other.bytes || files > other.files;
  }
};

// Tells one file system from another. 0 if `place` is absent.
dev_t DeviceOf(const Path& place);

// What a user other than root may still write. Where a file system keeps no
// count, or cannot be asked, that is more than any job writes.
DiskAmount FreeSpace(const Path& place);

// What lies beneath `folder`, as far as it can be read. `grant_access` is as
// for WalkFolder.
DiskAmount DiskUse(const Path& folder, bool grant_access = false);

}  // namespace samerig::isolation
