#include "common/base/file.h"

#include <absl/strings/str_cat.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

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

void OpenUpFolders(const Path& path) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(path, error))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator it(path, error), end; !error && it != end;
       it.increment(error)) {
    OpenUpFolders(it->path());
  }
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
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (true) {
    const auto got = ReadUpTo(file.get(), buffer.data(), buffer.size());
    if (!got.ok()) return Annotate(got.status(), Printable(path.native()));
    bytes.append(buffer.data(), *got);
    if (bytes.size() > max_bytes) {
      return absl::InvalidArgumentError(absl::StrCat(
          Printable(path.native()), " is larger than the limit of ",
          FormatBytes(max_bytes)));
    }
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
  std::error_code error;
  fs::remove_all(path, error);
  if (error) {
    OpenUpFolders(path);
    fs::remove_all(path, error);
  }
  return error ? absl::ErrnoToStatus(error.value(), Cannot("remove", path))
               : absl::OkStatus();
}

absl::StatusOr<Fd> LockFile(const Path& path) {
  ASSIGN_OR_RETURN(Fd file, OpenFile(path, O_RDWR | O_CREAT, 0600));
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) return ErrnoError(Cannot("lock", path));
  return absl::AlreadyExistsError(
      absl::StrCat("another process holds ", Printable(path.native())));
}

}  // namespace samerig
