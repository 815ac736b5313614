#include "agent/isolation/foreign_folders.h"

#include <sys/stat.h>
#include <unistd.h>

#include <deque>

#include "common/base/status.h"

namespace samerig::isolation {
namespace {

constexpr int kMaxLooks = 3000;

// A stand-in is always readable, since the host's folder still decides whether
// its entries can be listed.
mode_t ModeFor(const Path& folder) {
  return access(folder.c_str(), W_OK) == 0 ? 0777 : 0555;
}

}  // namespace

ForeignFolders FindForeignFolders(const Path& root) {
  ForeignFolders found;
  const auto add_with_parents = [&](Path folder) {
    for (; !folder.empty() && !found.contains(folder);
         folder = folder.parent_path()) {
      found[folder] = ModeFor(root / folder);
    }
  };
  int looks = 0;
  for (std::deque<Path> left = {""}; !left.empty(); left.pop_front()) {
    std::error_code error;
    for (std::filesystem::directory_iterator it(root / left.front(), error),
         end;
         !error && it != end; it.increment(error)) {
      struct stat info{};
      if (++looks > kMaxLooks) return found;
      if (lstat(it->path().c_str(), &info) != 0) continue;
      const Path name = left.front() / it->path().filename();
      if (info.st_uid == geteuid() && info.st_gid == getegid()) {
        add_with_parents(left.front());
      } else if (S_ISDIR(info.st_mode)) {
        if (access(it->path().c_str(), W_OK) == 0) add_with_parents(name);
        left.push_back(name);
      }
    }
  }
  return found;
}

absl::Status MakeStandIns(const ForeignFolders& folders, const Path& upper) {
  for (const auto& [folder, mode] : folders) {
    RETURN_IF_ERROR(MakeFolders(upper / folder));
  }
  for (const auto& [folder, mode] : folders) {
    chmod((upper / folder).c_str(), mode);
  }
  return absl::OkStatus();
}

}  // namespace samerig::isolation
