#include "common/base/file.h"

#include <absl/strings/str_cat.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/base/folder_walk.h"
#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig {
namespace {

namespace fs = std::filesystem;

std::string Cannot(absl::string_view verb, const Path& path) {
  return absl::StrCat("cannot ", verb, " ", Printable(path.native()));
}

absl::Status WriteAndSync(const Path& path, absl::string_view bytes,
                          mode_t mode) {
  ASSIGN_OR_RETURN(const Fd file,
                   OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, mode));
  RETURN_IF_ERROR(
      Annotate(WriteAll(file.get(), bytes), Printable(path.native())));
  return fsync(file.get()) == 0 ? absl::OkStatus()
                                : ErrnoError(Cannot("sync", path));
}

// Removes a file, a link or an empty folder. Returns 0 or an errno value.
int RemoveEntry(int parent, const char* name, bool is_folder) {
  const bool gone = unlinkat(parent, name, is_folder ? AT_REMOVEDIR : 0) == 0 ||
                    errno == ENOENT;
  return gone ? 0 : errno;
}

// A folder with something mounted on it gives another error, and is left alone.
bool IsNotEmpty(int error) { return error == ENOTEMPTY || error == EEXIST; }

absl::Status RemoveContents(const Path& root) {
  constexpr size_t kShownBytes = 200;
  absl::Status status;
  const auto note = [&](const FolderEntry& entry, int error) {
    if (error == 0 || !status.ok()) return;
    status = absl::ErrnoToStatus(
        error, Cannot("remove", root / entry.path.substr(0, kShownBytes)));
  };
  const auto remove = [](const FolderEntry& entry) {
    return RemoveEntry(entry.parent.fd(), entry.name.c_str(), entry.is_folder);
  };
  const auto visit = [&](const FolderEntry& entry) {
    const int error = remove(entry);
    if (IsNotEmpty(error)) return FolderWalk::Next::kGoOn;
    note(entry, error);
    return FolderWalk::Next::kSkipContents;
  };
  const auto leave = [&](const FolderEntry& entry) {
    note(entry, remove(entry));
  };
  const absl::Status walked =
      WalkFolder(root, {.visit = visit, .leave = leave, .grant_access = true});
  return status.ok() ? walked : status;
}

}  // namespace

Fd::~Fd() {
  if (valid()) close(fd_);
}

absl::StatusOr<Fd> OpenFile(const Path& path, int flags, mode_t mode) {
  const std::string failure = Cannot("open", path);
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.valid()) return ErrnoError(failure);
  return file;
}

absl::StatusOr<size_t> ReadUpTo(int fd, char* buffer, size_t size) {
  size_t filled = 0;
  while (filled < size) {
    const ssize_t got = read(fd, buffer + filled, size - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return ErrnoError("cannot read");
    if (got > 0) filled += got;
  }
  return filled;
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = write(fd, bytes.data(), bytes.size());
    if (wrote < 0 && errno != EINTR) return ErrnoError("cannot write");
    if (wrote > 0) bytes.remove_prefix(wrote);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t max_bytes) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  const auto too_large = [&] {
    return absl::InvalidArgumentError(
        absl::StrCat(Printable(path.native()), " is larger than the limit of ",
                     FormatBytes(max_bytes)));
  };
  std::string bytes;
  // A pipe, or a file that grows, tells its size only by being read.
  if (struct stat info{}; fstat(file.get(), &info) == 0 &&
                          S_ISREG(info.st_mode) && info.st_blocks > 0) {
    if (std::cmp_greater(info.st_size, max_bytes)) return too_large();
    bytes.reserve(info.st_size);
  }
  std::array<char, 1 << 16> buffer;
  while (true) {
    const auto got = ReadUpTo(file.get(), buffer.data(), buffer.size());
    if (!got.ok()) return Annotate(got.status(), Printable(path.native()));
    if (bytes.size() + *got > max_bytes) return too_large();
    bytes.append(buffer.data(), *got);
    if (*got < buffer.size()) return bytes;
  }
}

absl::Status WriteFile(const Path& path, absl::string_view bytes, mode_t mode) {
  ASSIGN_OR_RETURN(const Fd file,
                   OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return Annotate(WriteAll(file.get(), bytes), Printable(path.native()));
}

absl::Status ReplaceFile(const Path& path, absl::string_view bytes,
                         mode_t mode) {
  const Path fresh = absl::StrCat(path.native(), ".", RandomHex(4), ".new");
  absl::Status status = WriteAndSync(fresh, bytes, mode);
  if (status.ok() && rename(fresh.c_str(), path.c_str()) != 0) {
    status = ErrnoError(Cannot("replace", path));
  }
  if (!status.ok()) {
    unlink(fresh.c_str());
    return status;
  }
  return SyncFolder(path.has_parent_path() ? path.parent_path() : ".");
}

absl::Status MakeFolders(const Path& path, mode_t mode) {
  std::error_code error;
  if (fs::create_directories(path, error)) {
    fs::permissions(path, static_cast<fs::perms>(mode), error);
  }
  return error ? absl::ErrnoToStatus(error.value(),
                                     Cannot("make the folder", path))
               : absl::OkStatus();
}

absl::Status SyncFolder(const Path& path) {
  ASSIGN_OR_RETURN(const Fd folder, OpenFile(path, O_RDONLY | O_DIRECTORY));
  return fsync(folder.get()) == 0 ? absl::OkStatus()
                                  : ErrnoError(Cannot("sync", path));
}

absl::Status RemoveAll(const Path& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) {
    return errno == ENOENT || errno == ENOTDIR
               ? absl::OkStatus()
               : ErrnoError(Cannot("remove", path));
  }
  const bool is_folder = S_ISDIR(info.st_mode);
  int error = RemoveEntry(AT_FDCWD, path.c_str(), is_folder);
  if (error != 0 && is_folder) {
    const absl::Status emptied = RemoveContents(path);
    error = RemoveEntry(AT_FDCWD, path.c_str(), true);
    if (error != 0) RETURN_IF_ERROR(emptied);
  }
  return error == 0 ? absl::OkStatus()
                    : absl::ErrnoToStatus(error, Cannot("remove", path));
}

absl::StatusOr<Fd> LockFile(const Path& path) {
  ASSIGN_OR_RETURN(Fd file, OpenFile(path, O_RDWR | O_CREAT, 0600));
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) return ErrnoError(Cannot("lock", path));
  return absl::AlreadyExistsError(
      absl::StrCat("another process holds ", Printable(path.native())));
}

}  // namespace samerig
