#include "common/base/folder_walk.h"

#include <absl/strings/str_cat.h>
#include <dirent.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "common/base/text.h"

namespace samerig {
namespace {

constexpr int kFolderFlags = O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

// Changes the mode through a descriptor, so that a link swapped in for the
// folder is not followed.
void GrantOwnerAccess(int parent, const char* name) {
  const Fd folder(openat(parent, name, O_PATH | kFolderFlags));
  struct stat info{};
  if (fstat(folder.get(), &info) != 0 || (info.st_mode & S_IRWXU) == S_IRWXU)
    return;
  chmod(absl::StrCat("/proc/self/fd/", folder.get()).c_str(),
        (info.st_mode & ALLPERMS) | S_IRWXU);
}

class Walker {
 public:
  Walker(const Path& root, const FolderWalk& walk)
      : root_(root), walk_(walk), cursor_(walk.grant_access) {}

  absl::Status Run() && {
    if (Note(cursor_.Enter(root_))) List("");
    while (!levels_.empty() && !stopped_) {
      std::vector<std::string>& waiting = levels_.back().waiting;
      if (waiting.empty()) {
        Climb();
        continue;
      }
      std::string name = std::move(waiting.back());
      waiting.pop_back();
      Descend(std::move(name));
    }
    return std::move(status_);
  }

 private:
  struct Level {
    std::string name;
    size_t path_size;
    // Its folders that are yet to be visited.
    std::vector<std::string> waiting = {};
  };

  // Returns whether there was no error.
  bool Note(int error) {
    constexpr size_t kShownBytes = 200;
    if (error != 0 && status_.ok()) {
      status_ = absl::ErrnoToStatus(
          error, absl::StrCat("cannot read ", Printable(root_.native()), "/",
                              Printable(path_.substr(0, kShownBytes))));
    }
    return error == 0;
  }

  FolderEntry EntryOf(const std::string& name, bool is_folder) {
    path_.resize(levels_.back().path_size);
    absl::StrAppend(&path_, path_.empty() ? "" : "/", name);
    return {cursor_, name, path_, is_folder};
  }

  // Returns whether to look inside it.
  bool Visit(const FolderEntry& entry) {
    const FolderWalk::Next next = walk_.visit(entry);
    stopped_ = next == FolderWalk::Next::kStop;
    return next == FolderWalk::Next::kGoOn;
  }

  // Visits the files of the folder that was just entered.
  void List(std::string own_name) {
    levels_.push_back({std::move(own_name), path_.size()});
    Fd copy(fcntl(cursor_.fd(), F_DUPFD_CLOEXEC, 0));
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(
        copy.valid() ? fdopendir(copy.get()) : nullptr, closedir);
    if (!listing) {
      Note(errno);
      return;
    }
    copy.Release();
    while (!stopped_) {
      errno = 0;
      const dirent* found = readdir(listing.get());
      if (found == nullptr) {
        Note(errno);
        return;
      }
      const std::string name = found->d_name;
      if (name == "." || name == "..") continue;
      const FolderEntry entry = EntryOf(name, false);
      const auto info =
          found->d_type == DT_UNKNOWN ? entry.Stat() : std::nullopt;
      if (found->d_type == DT_DIR || (info && S_ISDIR(info->st_mode))) {
        levels_.back().waiting.push_back(name);
      } else {
        Visit(entry);
      }
    }
  }

  void Descend(std::string name) {
    const FolderEntry entry = EntryOf(name, true);
    if (!Visit(entry)) return;
    if (Note(cursor_.Enter(name))) {
      List(std::move(name));
    } else if (walk_.leave) {
      walk_.leave(entry);
    }
  }

  void Climb() {
    const std::string name = std::move(levels_.back().name);
    levels_.pop_back();
    stopped_ = levels_.empty() || !Note(cursor_.Leave());
    if (!stopped_ && walk_.leave) walk_.leave(EntryOf(name, true));
  }

  const Path& root_;
  const FolderWalk& walk_;
  FolderCursor cursor_;
  std::vector<Level> levels_;
  std::string path_;
  absl::Status status_;
  bool stopped_ = false;
};

}  // namespace

int FolderCursor::Enter(const std::string& name) {
  if (open_up_) GrantOwnerAccess(fd(), name.c_str());
  Fd inner(openat(fd(), name.c_str(), O_RDONLY | kFolderFlags));
  // Looking up "." checks for search permission, without which Leave() could
  // not open "..".
  struct stat info{};
  if (!inner.valid() || fstatat(inner.get(), ".", &info, 0) != 0) return errno;
  ancestors_.emplace_back(info.st_dev, info.st_ino);
  folder_ = std::move(inner);
  return 0;
}

int FolderCursor::Leave() {
  if (ancestors_.size() < 2) return EINVAL;
  Fd outer(openat(fd(), "..", O_PATH | kFolderFlags));
  struct stat info{};
  if (!outer.valid() || fstat(outer.get(), &info) != 0) return errno;
  if (ancestors_[ancestors_.size() - 2] != std::pair(info.st_dev, info.st_ino))
    return ESTALE;
  ancestors_.pop_back();
  folder_ = std::move(outer);
  return 0;
}

Path FolderCursor::PathTo(const std::string& name) const {
  return absl::StrCat("/proc/self/fd/", fd(), "/", name);
}

std::optional<struct stat> FolderEntry::Stat() const {
  struct stat info{};
  if (fstatat(parent.fd(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
    return std::nullopt;
  return info;
}

absl::Status WalkFolder(const Path& root, const FolderWalk& walk) {
  return Walker(root, walk).Run();
}

}  // namespace samerig
