#include "agent/isolation/snapshot.h"

#include <absl/time/time.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "agent/isolation/folders.h"
#include "common/base/folder_walk.h"

namespace samerig::isolation {

Snapshot::Stamp Snapshot::StampOf(const struct stat& info) {
  // A folder's date is ignored, since a file that came and went changes it too.
  if (S_ISDIR(info.st_mode)) return Stamp{info.st_mode};
  return Stamp{info.st_mode, info.st_size,
               absl::ToUnixNanos(absl::TimeFromTimespec(info.st_mtim))};
}

std::optional<Snapshot::Stamp> Snapshot::StampOf(const Path& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return std::nullopt;
  return StampOf(info);
}

bool Snapshot::Walk(const Path& root, const Visitor& visit) {
  bool whole = true;
  const auto look = [&](const FolderEntry& entry) {
    const auto info = entry.Stat();
    // Skip overlong paths, since storing them would take memory in proportion
    // to the square of the depth.
    if (!info || entry.path.size() >= PATH_MAX) {
      whole = false;
      return FolderWalk::Next::kSkipContents;
    }
    return visit(entry.path, StampOf(*info)) ? FolderWalk::Next::kGoOn
                                             : FolderWalk::Next::kSkipContents;
  };
  return WalkFolder(root, {look}).ok() && whole;
}

void Snapshot::Add(const WritableArea& area) {
  std::map<std::string, Stamp>& stamps = stamps_[area.folder];
  Walk(area.folder, [&](const Path& name, const Stamp& stamp) {
    stamps[name] = stamp;
    return true;
  });
}

std::optional<Snapshot::Stamp> Snapshot::Before(const WritableArea& area,
                                                const Path& beneath) const {
  if (const auto added = stamps_.find(area.folder); added != stamps_.end()) {
    const auto found = added->second.find(beneath);
    if (found != added->second.end()) return found->second;
  }
  // An overlay copies up, unchanged, the folders above whatever is written.
  for (const Path& lower : area.lower) {
    if (const auto stamp = StampOf(lower / beneath)) return stamp;
  }
  return std::nullopt;
}

bool Snapshot::Differs(const WritableArea& area, const Path& ignored) const {
  const auto is_ignored = [&](const Path& name) {
    return !ignored.empty() && IsWithin(ignored, area.seen_at / name);
  };
  bool differs = false;
  const bool whole =
      Walk(area.folder, [&](const Path& name, const Stamp& stamp) {
        differs = differs || (stamp != Before(area, name) && !is_ignored(name));
        return !differs;
      });
  if (differs || !whole) return true;
  const auto added = stamps_.find(area.folder);
  return added != stamps_.end() &&
         std::ranges::any_of(added->second, [&](const auto& entry) {
           return !StampOf(area.folder / entry.first) &&
                  !is_ignored(entry.first);
         });
}

absl::Status Snapshot::RemoveChanges(const WritableArea& area) const {
  std::vector<Path> changed;
  bool done = Walk(area.folder, [&](const Path& name, const Stamp& stamp) {
    if (stamp == Before(area, name)) return true;
    changed.push_back(name);
    return false;
  });
  for (const Path& name : changed) {
    done = done && RemoveAll(area.folder / name).ok();
  }
  return done ? absl::OkStatus() : RemoveAll(area.folder);
}

}  // namespace samerig::isolation
