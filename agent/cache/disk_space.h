// Space on a disk, which can run out of bytes or of inodes.
#pragma once

#include <cstdint>

#include "common/base/file.h"
#include "samerig/v1/files.pb.h"

namespace samerig::cache {

inline constexpr uint64_t kBlockBytes = 4096;

struct DiskSpace {
  uint64_t bytes = 0;
  uint64_t inodes = 0;

  // Both operators saturate, since a tree's listing may claim any sizes.
  DiskSpace operator+(const DiskSpace& other) const;
  DiskSpace operator-(const DiskSpace& other) const;
  bool Holds(const DiskSpace& other) const {
    return bytes >= other.bytes && inodes >= other.inodes;
  }
};

DiskSpace SpaceOfFile(uint64_t size);
// The free space below which the machine takes no work. The number of inodes is
// derived from `min_free_bytes`.
DiskSpace FloorOf(uint64_t min_free_bytes);

// The file system that holds a folder.
class Disk {
 public:
  Disk(Path folder, uint64_t min_free_bytes);

  // What the cache may still use: the free space, less the floor and some
  // inodes for jobs.
  DiskSpace Spare() const;
  // The space that a tree takes apart from its files' contents: its listing,
  // folders and links.
  DiskSpace OverheadOf(const v1::Tree& tree) const;

 private:
  Path folder_;
  uint64_t min_free_bytes_;
  bool links_take_inodes_ = false;
};

}  // namespace samerig::cache
