// Files, with failures as statuses that name the path.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <fcntl.h>

#include <filesystem>
#include <string>
#include <utility>

namespace samerig {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Adds O_CLOEXEC.
absl::StatusOr<Fd> OpenFile(const Path& path, int flags, mode_t mode = 0644);

// Fills `buffer` as far as the file goes, and returns how far that is.
absl::StatusOr<size_t> ReadUpTo(int fd, char* buffer, size_t size);
absl::Status WriteAll(int fd, absl::string_view bytes);

// NotFound if it is absent; InvalidArgument if it holds more than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const Path& path,
                                     size_t max_bytes = size_t{256} << 20);

// Writes in place, without a rename, as kernel control files and output paths
// that the user chose require.
absl::Status WriteFile(const Path& path, absl::string_view bytes,
                       mode_t mode = 0644);

// After a crash the file is either old or new; after OK it is new.
absl::Status ReplaceFile(const Path& path, absl::string_view bytes,
                         mode_t mode = 0644);

// Makes `path` and its parents. `mode` applies to `path`, if it is new.
absl::Status MakeFolders(const Path& path, mode_t mode = 0755);
absl::Status SyncFolder(const Path& path);

// Follows no link, and is not stopped by read-only folders. OK if absent.
absl::Status RemoveAll(const Path& path);

// Holds a lock on `path` for as long as the result lives, or until the process
// dies. AlreadyExists: another process holds it.
absl::StatusOr<Fd> LockFile(const Path& path);

}  // namespace samerig
