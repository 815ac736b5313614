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

  // Neither wraps round, whatever sizes a listing claims.
  DiskSpace operator+(const DiskSpace& other) const;
  DiskSpace operator-(const DiskSpace& other) const;
  bool Holds(const DiskSpace& other) const {
    return bytes >= other.bytes && inodes >= other.inodes;
  }
};

DiskSpace SpaceOfFile(uint64_t size);
// With less free, the machine takes no work. Its inodes follow its bytes.
DiskSpace FloorOf(uint64_t min_free_bytes);

// The file system that holds a folder.
class Disk {
 public:
  Disk(Path folder, uint64_t min_free_bytes);

  // What the cache may still take, and leave the rest of the agent its share.
  DiskSpace Spare() const;
  // What a tree takes but for its files' bytes: listing, folders and links.
  DiskSpace FrameOf(const v1::Tree& tree) const;

 private:
  Path folder_;
  uint64_t min_free_bytes_;
  bool links_take_inodes_ = false;
};

}  // namespace samerig::cache
