#include "common/secrets/private_paths.h"

#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/status.h"

namespace samerig::secrets {
namespace {

namespace fs = std::filesystem;

// Checks the owner and mode, because anyone can make a folder in /var/tmp.
bool IsOurs(const Path& list) {
  struct stat info{};
  return lstat(list.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
         info.st_uid == geteuid() && (info.st_mode & 077) == 0;
}

bool IsClosedTo(uid_t user, const Path& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && info.st_uid != user &&
         (info.st_mode & 077) == 0;
}

}  // namespace

Path PrivateList() {
  return absl::StrCat("/var/tmp/samerig-private-", geteuid());
}

// Each entry of the list is a symbolic link to the private path.
absl::Status KeepFromJobs(const Path& path, const Path& list) {
  std::error_code error;
  const Path real = fs::canonical(path, error);
  if (error || fs::is_other(real, error)) return absl::OkStatus();
  if (mkdir(list.c_str(), 0700) != 0 && errno != EEXIST)
    return ErrnoError(list.native());
  if (!IsOurs(list)) {
    return absl::PermissionDeniedError(absl::StrCat(
        list.native(), " is not this user's private folder; remove it"));
  }
  const Path entry = list / Digest(real.native()).substr(0, 32);
  if (symlink(real.c_str(), entry.c_str()) != 0 && errno != EEXIST)
    return ErrnoError(list.native());
  // Touch the entry, because the system clears old files out of /var/tmp.
  utimensat(AT_FDCWD, entry.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return absl::OkStatus();
}

std::vector<Path> PrivatePaths(const Path& list, std::optional<uid_t> reader) {
  std::vector<Path> paths;
  if (!IsOurs(list)) return paths;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(list, error)) {
    if (reader && IsClosedTo(*reader, entry.path())) continue;
    Path real = fs::canonical(entry.path(), error);
    if (!error) paths.push_back(std::move(real));
    if (error == std::errc::no_such_file_or_directory)
      unlink(entry.path().c_str());
  }
  return paths;
}

}  // namespace samerig::secrets
