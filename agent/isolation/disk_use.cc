#include "agent/isolation/disk_use.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "common/base/folder_walk.h"

namespace samerig::isolation {

void DiskAmount::Add(const struct stat& file) {
  // A file's size is divided among its hard links, so that it counts once.
  const uint64_t names =
      S_ISDIR(file.st_mode) ? 1 : std::max<uint64_t>(file.st_nlink, 1);
  bytes += static_cast<uint64_t>(file.st_blocks) * S_BLKSIZE / names;
  ++files;
}

DiskAmount DiskAmount::operator-(DiskAmount other) const {
  return {bytes - std::min(bytes, other.bytes),
          files - std::min(files, other.files)};
}

dev_t DeviceOf(const Path& place) {
  struct stat info{};
  return stat(place.c_str(), &info) == 0 ? info.st_dev : 0;
}

DiskAmount FreeSpace(const Path& place) {
  constexpr uint64_t kPlenty = uint64_t{1} << 52;
  struct statvfs info{};
  if (statvfs(place.c_str(), &info) != 0) return {kPlenty, kPlenty};
  return {info.f_blocks == 0 ? kPlenty : info.f_bavail * info.f_frsize,
          info.f_files == 0 ? kPlenty : info.f_favail};
}

DiskAmount DiskUse(const Path& folder, bool grant_access) {
  DiskAmount use;
  const auto add = [&](const FolderEntry& entry) {
    if (const auto info = entry.Stat()) use.Add(*info);
    return FolderWalk::Next::kGoOn;
  };
  WalkFolder(folder, {.visit = add, .grant_access = grant_access})
      .IgnoreError();
  return use;
}

}  // namespace samerig::isolation
