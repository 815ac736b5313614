#include "agent/isolation/folders.h"

#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <functional>
#include <vector>

#include "common/base/folder_walk.h"
#include "common/base/ids.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::isolation {
namespace {

namespace fs = std::filesystem;

absl::Status Cannot(absl::string_view verb, const Path& path, int error) {
  return absl::ErrnoToStatus(
      error, absl::StrCat("cannot ", verb, " ", Printable(path.native())));
}

absl::Status ChangeOwner(const Path& path, const std::optional<User>& owner) {
  return !owner || lchown(path.c_str(), owner->uid, owner->gid) == 0
             ? absl::OkStatus()
             : Cannot("change the owner of", path, errno);
}

// Gives a new copy the owner, mode and times that it should have. Returns 0 or
// an errno value.
int Finish(const Path& copy, const struct stat& original,
           const CopyOptions& options) {
  if (!S_ISLNK(original.st_mode)) {
    const mode_t open = (original.st_mode & S_IXUSR) != 0 ? 0755 : 0644;
    chmod(copy.c_str(), options.open_to_all ? open : original.st_mode & 01777);
  }
  const std::array<timespec, 2> times = {original.st_atim, original.st_mtim};
  utimensat(AT_FDCWD, copy.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  int result = 0;
  if (options.same_owners && geteuid() == 0) {
    result = lchown(copy.c_str(), original.st_uid, original.st_gid);
  } else if (options.owner) {
    result = lchown(copy.c_str(), options.owner->uid, options.owner->gid);
  }
  return result == 0 ? 0 : errno;
}

class Copier {
 public:
  Copier(const Path& from, const CopyOptions& options)
      : from_(from), options_(options) {}

  absl::Status CopyTo(const Path& to) {
    // The "." lets `from_` and `to` themselves be links. No link beneath them
    // is followed.
    if (const int error = to_.Enter(to / ".")) return Cannot("open", to, error);
    const absl::Status walked = WalkFolder(
        from_ / ".", {.visit = std::bind_front(&Copier::Visit, this),
                      .leave = std::bind_front(&Copier::Leave, this)});
    return status_.ok() ? walked : status_;
  }

 private:
  using Next = FolderWalk::Next;

  Next Visit(const FolderEntry& entry) {
    if (options_.stop.stop_requested())
      status_ = absl::CancelledError("stopped");
    if (!status_.ok()) return Next::kStop;
    const auto info = entry.Stat();
    if (!info) return Note(entry, errno);
    const Path copy = to_.PathTo(entry.name);
    struct stat there{};
    if ((options_.public_only && (info->st_mode & S_IROTH) == 0) ||
        (lstat(copy.c_str(), &there) == 0 &&
         (!S_ISDIR(there.st_mode) || !entry.is_folder))) {
      return Next::kSkipContents;
    }
    if (entry.is_folder) {
      const bool made = (mkdir(copy.c_str(), 0755) == 0 || errno == EEXIST) &&
                        chmod(copy.c_str(), 0755) == 0;
      folders_.push_back(*info);
      return Note(entry, made ? to_.Enter(entry.name) : errno);
    }
    std::error_code error;
    if (S_ISLNK(info->st_mode)) {
      fs::copy_symlink(entry.parent.PathTo(entry.name), copy, error);
    } else if (S_ISREG(info->st_mode)) {
      fs::copy_file(entry.parent.PathTo(entry.name), copy, error);
    } else {
      return Next::kGoOn;
    }
    return Note(entry, error ? error.value() : Finish(copy, *info, options_));
  }

  void Leave(const FolderEntry& entry) {
    if (!status_.ok() || Note(entry, to_.Leave()) == Next::kStop) return;
    Note(entry, Finish(to_.PathTo(entry.name), folders_.back(), options_));
    folders_.pop_back();
  }

  Next Note(const FolderEntry& entry, int error) {
    constexpr size_t kShownBytes = 200;
    if (error == 0) return Next::kGoOn;
    status_ = Cannot("copy", from_ / entry.path.substr(0, kShownBytes), error);
    return Next::kStop;
  }

  const Path& from_;
  const CopyOptions& options_;
  FolderCursor to_;
  // The originals of the folders that `to_` is in.
  std::vector<struct stat> folders_;
  absl::Status status_;
};

}  // namespace

bool IsWithin(const Path& path, const Path& folder) {
  const Path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

absl::Status CopyFolder(const Path& from, const Path& to,
                        const CopyOptions& options) {
  RETURN_IF_ERROR(MakeOwnedFolder(to, std::nullopt));
  RETURN_IF_ERROR(Copier(from, options).CopyTo(to));
  return ChangeOwner(to, options.owner);
}

absl::Status MakeOwnedFolder(const Path& path,
                             const std::optional<User>& owner) {
  // Most folders are left from the last job and are already right. Skip those,
  // since each change costs an entry in the file system's journal.
  if (struct stat info{};
      lstat(path.c_str(), &info) == 0 && info.st_mode == (S_IFDIR | 0755) &&
      (!owner || (info.st_uid == owner->uid && info.st_gid == owner->gid))) {
    return absl::OkStatus();
  }
  if ((mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) ||
      chmod(path.c_str(), 0755) != 0) {
    return Cannot("make the folder", path, errno);
  }
  return ChangeOwner(path, owner);
}

void ClearLeftovers(const Path& path) {
  const absl::Status removed = RemoveAll(path);
  if (removed.ok()) return;
  const Path aside = absl::StrCat(path.native(), "-stuck-", RandomHex(4));
  const bool moved = rename(path.c_str(), aside.c_str()) == 0;
  LogWarning("%s; remove %s by hand", removed.message(),
             Printable((moved ? aside : path).native()));
}

}  // namespace samerig::isolation
