#include "agent/cache/attributes.h"

#include <absl/strings/str_cat.h>
#include <absl/time/time.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::cache {
namespace {

using Entry = v1::Tree::Entry;

// The first release stored no dates, and dated every file 2000-01-01.
constexpr int64_t kUndatedNs = int64_t{946'684'800} * 1'000'000'000;

}  // namespace

Stamp StampOf(const struct stat& info) {
  return {info.st_ino, static_cast<uint64_t>(info.st_size),
          absl::ToUnixNanos(absl::TimeFromTimespec(info.st_mtim)),
          info.st_mode};
}

mode_t ModeOf(const Entry& entry) {
  const bool folder = entry.kind() == Entry::KIND_FOLDER;
  if (!entry.has_mode()) return folder || entry.executable() ? 0755 : 0644;
  return entry.mode() | (folder ? 0500 : 0400);
}

int64_t DateOf(const Entry& entry) {
  return entry.has_modified_ns() ? entry.modified_ns() : kUndatedNs;
}

absl::StatusOr<Stamp> ApplyAttributes(int folder, const char* name,
                                      const Entry& entry,
                                      const std::optional<Owner>& owner) {
  const timespec date = absl::ToTimespec(absl::FromUnixNanos(DateOf(entry)));
  const std::array<timespec, 2> times = {date, date};
  struct stat info = {};
  if ((entry.kind() == Entry::KIND_LINK ||
       fchmodat(folder, name, ModeOf(entry), 0) == 0) &&
      utimensat(folder, name, times.data(), AT_SYMLINK_NOFOLLOW) == 0 &&
      (!owner || fchownat(folder, name, owner->uid, owner->gid,
                          AT_SYMLINK_NOFOLLOW) == 0) &&
      fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
    return StampOf(info);
  }
  return ErrnoError(absl::StrCat("cannot set the mode, date and owner of ",
                                 Quote(entry.path())));
}

}  // namespace samerig::cache
