#include "agent/cache/blob_folder.h"

#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest_cache.h"

namespace samerig::cache {
namespace {

namespace fs = std::filesystem;

// Every cached file was last modified on 2000-01-01, so any write shows.
constexpr time_t kStamp = 946'684'800;

mode_t ModeOf(bool executable) { return executable ? 0755 : 0644; }

bool LooksUntouched(const struct stat& info, uint64_t size, bool executable) {
  return info.st_mode == (S_IFREG | ModeOf(executable)) &&
         static_cast<uint64_t>(info.st_size) == size &&
         info.st_mtim.tv_sec == kStamp;
}

}  // namespace

absl::Status GiveTo(const std::optional<Owner>& owner, const Path& path) {
  if (!owner || lchown(path.c_str(), owner->uid, owner->gid) == 0)
    return absl::OkStatus();
  return ErrnoError(
      absl::StrCat("cannot change the owner of ", Printable(path.native())));
}

bool BlobFolder::Has(const Entry& entry) {
  return Check(entry, entry.executable()) || Check(entry, !entry.executable());
}

absl::Status BlobFolder::Adopt(const Path& file, const Entry& entry) {
  RETURN_IF_ERROR(Seal(file, entry.executable()));
  const Path blob = PathOf(entry, entry.executable());
  struct stat info = {};
  if (rename(file.c_str(), blob.c_str()) != 0 ||
      lstat(blob.c_str(), &info) != 0)
    return ErrnoError(blob.native());
  checked_.insert(info.st_ino);
  return absl::OkStatus();
}

absl::Status BlobFolder::Place(const Entry& entry, const Path& to) {
  const bool executable = entry.executable();
  const Path blob = PathOf(entry, executable);
  if (!Check(entry, executable)) {
    const Path scratch = folder_ / "copy";
    RETURN_IF_ERROR(Copy(PathOf(entry, !executable), scratch, executable));
    RETURN_IF_ERROR(Adopt(scratch, entry));
  }
  if (link(blob.c_str(), to.c_str()) == 0) return absl::OkStatus();
  // A file system allows only so many links to one file.
  if (errno == EMLINK) return Copy(blob, to, executable);
  return ErrnoError(absl::StrCat("cannot make ", Printable(to.native())));
}

bool BlobFolder::IsPlaced(const Entry& entry, const Path& path) const {
  struct stat info = {};
  return lstat(path.c_str(), &info) == 0 &&
         LooksUntouched(info, entry.size(), entry.executable());
}

void BlobFolder::Sweep() {
  std::error_code error;
  for (const fs::directory_entry& blob :
       fs::directory_iterator(folder_, error)) {
    struct stat info = {};
    if (lstat(blob.path().c_str(), &info) != 0 || info.st_nlink > 1) continue;
    checked_.erase(info.st_ino);
    fs::remove(blob, error);
  }
}

uint64_t BlobFolder::Bytes() const {
  uint64_t bytes = 0;
  std::error_code error;
  for (const fs::directory_entry& blob :
       fs::directory_iterator(folder_, error)) {
    if (const uint64_t size = blob.file_size(error); !error) bytes += size;
  }
  return bytes;
}

Path BlobFolder::PathOf(const Entry& entry, bool executable) const {
  return folder_ / absl::StrCat(entry.digest(), executable ? ".x" : "");
}

bool BlobFolder::Check(const Entry& entry, bool executable) {
  const Path blob = PathOf(entry, executable);
  struct stat info = {};
  if (lstat(blob.c_str(), &info) != 0) return false;
  if (LooksUntouched(info, entry.size(), executable)) {
    if (checked_.contains(info.st_ino)) return true;
    if (files::DigestFile(blob).value_or("") == entry.digest() &&
        GiveTo(owner_, blob).ok()) {
      checked_.insert(info.st_ino);
      return true;
    }
  }
  LogWarning("the cached copy of %s is damaged; fetching it again",
             Quote(entry.path()));
  checked_.erase(info.st_ino);
  RemoveAll(blob).IgnoreError();
  return false;
}

absl::Status BlobFolder::Seal(const Path& file, bool executable) const {
  const std::array<timespec, 2> times = {{{kStamp, 0}, {kStamp, 0}}};
  if (chmod(file.c_str(), ModeOf(executable)) != 0 ||
      utimensat(AT_FDCWD, file.c_str(), times.data(), 0) != 0) {
    return ErrnoError(Printable(file.native()));
  }
  return GiveTo(owner_, file);
}

absl::Status BlobFolder::Copy(const Path& from, const Path& to,
                              bool executable) const {
  std::error_code error;
  fs::copy_file(from, to, fs::copy_options::overwrite_existing, error);
  if (error) return absl::ErrnoToStatus(error.value(), Printable(to.native()));
  return Seal(to, executable);
}

}  // namespace samerig::cache
