#include "agent/cache/disk_space.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <algorithm>
#include <limits>

namespace samerig::cache {
namespace {

using Entry = v1::Tree::Entry;

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();
constexpr uint64_t kFloorBytesAnInode = uint64_t{128} << 10;
constexpr uint64_t kMostFloorInodes = 8192;
// Inodes kept free for jobs, on top of the floor. A small file system keeps a
// twentieth of its inodes instead.
constexpr uint64_t kJobInodes = 10'000;
// A link with a shorter target is kept in its inode.
constexpr size_t kInlineLinkBytes = 60;

uint64_t Sum(uint64_t a, uint64_t b) { return a + std::min(b, kUnlimited - a); }

}  // namespace

DiskSpace DiskSpace::operator+(const DiskSpace& other) const {
  return {Sum(bytes, other.bytes), Sum(inodes, other.inodes)};
}

DiskSpace DiskSpace::operator-(const DiskSpace& other) const {
  return {bytes - std::min(bytes, other.bytes),
          inodes - std::min(inodes, other.inodes)};
}

DiskSpace SpaceOfFile(uint64_t size) {
  return {Sum(size, kBlockBytes - 1) / kBlockBytes * kBlockBytes, 1};
}

DiskSpace FloorOf(uint64_t min_free_bytes) {
  return {min_free_bytes,
          std::min(min_free_bytes / kFloorBytesAnInode, kMostFloorInodes)};
}

Disk::Disk(Path folder, uint64_t min_free_bytes)
    : folder_(std::move(folder)), min_free_bytes_(min_free_bytes) {
  struct statfs system = {};
  links_take_inodes_ =
      statfs(folder_.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

DiskSpace Disk::Spare() const {
  struct statvfs disk = {};
  if (statvfs(folder_.c_str(), &disk) != 0) return {};
  // A file system with no such limit, as btrfs for inodes, gives a total of 0.
  const DiskSpace free = {
      disk.f_blocks == 0 ? kUnlimited : disk.f_bavail * disk.f_frsize,
      disk.f_files == 0 ? kUnlimited : disk.f_favail};
  return free - FloorOf(min_free_bytes_) -
         DiskSpace{0, std::min<uint64_t>(kJobInodes, disk.f_files / 20)};
}

DiskSpace Disk::OverheadOf(const v1::Tree& tree) const {
  // The listing counts twice: once for itself, and once as an upper bound on
  // the names in the tree's folders.
  DiskSpace space =
      SpaceOfFile(2 * tree.ByteSizeLong()) + SpaceOfFile(kBlockBytes);
  for (const Entry& entry : tree.entries()) {
    if (entry.kind() != Entry::KIND_FILE || links_take_inodes_) ++space.inodes;
    if (entry.kind() == Entry::KIND_FOLDER ||
        entry.link_target().size() >= kInlineLinkBytes) {
      space.bytes += kBlockBytes;
    }
  }
  return space;
}

}  // namespace samerig::cache
