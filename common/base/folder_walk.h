// Walks folders that others have made. Any depth and any length of path will
// do: it holds a few descriptors, never recurses, and follows no link.
#pragma once

#include <absl/status/statusor.h>
#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/file.h"

namespace samerig {

// A position in a tree of folders. It does not move when Enter or Leave fails.
class FolderCursor {
 public:
  // With `grant_access`, Enter first gives the folder's owner read, write and
  // search permission on it.
  explicit FolderCursor(bool grant_access = false) : open_up_(grant_access) {}

  // The first Enter takes a path, and later ones the name of a subfolder. Both
  // functions return 0 or an errno value. ESTALE means that the folder was
  // moved in the meantime.
  int Enter(const std::string& name);
  int Leave();

  int fd() const { return folder_.valid() ? folder_.get() : AT_FDCWD; }
  // A short path to something in this folder, until the next step.
  Path PathTo(const std::string& name) const;

 private:
  bool open_up_;
  Fd folder_;
  // The device and inode of each folder on the way here.
  std::vector<std::pair<dev_t, ino_t>> ancestors_;
};

struct FolderEntry {
  // The folder that holds it.
  const FolderCursor& parent;
  const std::string& name;
  // Relative to the root of the walk. It may be longer than PATH_MAX.
  const std::string& path;
  bool is_folder;

  // Absent if the entry no longer exists.
  std::optional<struct stat> Stat() const;
};

struct FolderWalk {
  enum class Next { kGoOn, kSkipContents, kStop };
  // Gets each entry beneath the root, a folder before its contents.
  std::function<Next(const FolderEntry&)> visit;
  // Gets each folder for which `visit` said kGoOn, after its contents.
  std::function<void(const FolderEntry&)> leave = nullptr;
  // As for FolderCursor.
  bool grant_access = false;
};

// Continues past a folder that cannot be read, and returns the first error.
absl::Status WalkFolder(const Path& root, const FolderWalk& walk);

}  // namespace samerig
