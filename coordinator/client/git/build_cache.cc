// Each key has a folder, called its place. That holds the file `lock` and a
// numbered folder to build in. When the build has finished, the file `whole`
// records its number and size, and the date of `whole` is its last use.
#include "coordinator/client/git/build_cache.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "common/base/digest.h"
#include "common/base/folder_walk.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "coordinator/client/console/command.h"

namespace samerig::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kSizeVariable[] = "SAMERIG_BUILD_CACHE";

struct FinishedBuild {
  uint64_t number = 0;
  uint64_t bytes = 0;
};

std::optional<FinishedBuild> ReadFinished(const Path& place) {
  const std::pair<std::string, std::string> words =
      absl::StrSplit(ReadFile(place / "whole").value_or(""), ' ');
  FinishedBuild finished;
  if (std::error_code error; absl::SimpleAtoi(words.first, &finished.number) &&
                             absl::SimpleAtoi(words.second, &finished.bytes) &&
                             fs::is_directory(place / words.first, error))
    return finished;
  return std::nullopt;
}

absl::Status MarkFinished(const Path& place, const Path& folder) {
  uint64_t bytes = 0;
  const auto count = [&](const FolderEntry& entry) {
    if (const std::optional<struct stat> info = entry.Stat())
      bytes += std::max<uint64_t>(info->st_size, info->st_blocks * 512);
    return FolderWalk::Next::kGoOn;
  };
  WalkFolder(folder, {.visit = count}).IgnoreError();
  return ReplaceFile(place / "whole",
                     absl::StrCat(folder.filename().native(), " ", bytes));
}

std::vector<Path> Children(const Path& folder) {
  std::vector<Path> children;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error))
    children.push_back(it->path());
  return children;
}

// The result is not valid if another process holds the lock, or has just
// removed the place.
absl::StatusOr<Fd> TryLock(const Path& place, int operation) {
  absl::StatusOr<Fd> lock = OpenFile(place / "lock", O_RDWR | O_CREAT, 0600);
  if (absl::IsNotFound(lock.status())) return Fd();
  RETURN_IF_ERROR(lock.status());
  if (flock(lock->get(), operation | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return Fd();
    return ErrnoError(absl::StrCat("cannot lock ", place.native()));
  }
  struct stat info{};
  if (fstat(lock->get(), &info) != 0 || info.st_nlink == 0) return Fd();
  return lock;
}

// Waits for an exclusive lock on `place`. Gives up, and returns an Fd that is
// not valid, once `needless` returns true.
absl::StatusOr<Fd> AwaitLock(const Path& place,
                             const std::function<bool()>& needless) {
  for (int tries = 0; !needless(); ++tries) {
    RETURN_IF_ERROR(MakeFolders(place));
    ASSIGN_OR_RETURN(Fd lock, TryLock(place, LOCK_EX));
    if (lock.valid()) return lock;
    if (tries == 3) Note("Waiting for another samerig that has this build.");
    absl::SleepFor(absl::Milliseconds(50));
  }
  return Fd();
}

// Removes all but the lock, and returns the highest number that was there.
uint64_t Empty(const Path& place) {
  unlink((place / "whole").c_str());
  uint64_t highest = 0;
  for (const Path& child : Children(place)) {
    if (child.filename() == "lock") continue;
    if (uint64_t number = 0;
        absl::SimpleAtoi(child.filename().native(), &number))
      highest = std::max(highest, number);
    RemoveAll(child).IgnoreError();
  }
  return highest;
}

// Empties `place` and makes a folder with a new number, because the build of a
// killed samerig may still be writing to the old one.
absl::StatusOr<Path> FreshFolder(const Path& place) {
  Path folder = place / absl::StrCat(Empty(place) + 1);
  RETURN_IF_ERROR(MakeFolders(folder));
  return folder;
}

}  // namespace

absl::StatusOr<BuildCache> BuildCache::Open() {
  ASSIGN_OR_RETURN(const Path home, Home());
  RETURN_IF_ERROR(MakeFolders(home, 0700));
  const char* size = std::getenv(kSizeVariable);
  const absl::StatusOr<uint64_t> bytes =
      size == nullptr || *size == '\0' ? kDefaultBytes : ParseBytes(size);
  RETURN_IF_ERROR(Annotate(bytes.status(), kSizeVariable));
  // Resolve links, because a build records the real path that it was made at.
  std::error_code error;
  return BuildCache(fs::weakly_canonical(home / "builds", error), *bytes);
}

Path BuildCache::PlaceOf(const std::string& key) const {
  return folder_ / Digest(key).substr(0, 16);
}

absl::StatusOr<std::optional<BuildCache::Entry>> BuildCache::Find(
    const std::string& key) const {
  const Path place = PlaceOf(key);
  ASSIGN_OR_RETURN(Fd lock, TryLock(place, LOCK_SH));
  const std::optional<FinishedBuild> finished = ReadFinished(place);
  if (!lock.valid() || !finished) return std::nullopt;
  utimensat(AT_FDCWD, (place / "whole").c_str(), nullptr, 0);
  return Entry{place / absl::StrCat(finished->number), std::move(lock)};
}

absl::StatusOr<BuildCache::Entry> BuildCache::Make(const std::string& key,
                                                   const Fill& fill) const {
  const Path place = PlaceOf(key);
  while (true) {
    ASSIGN_OR_RETURN(std::optional<Entry> found, Find(key));
    if (found) return *std::move(found);
    const auto is_finished = [&] { return ReadFinished(place).has_value(); };
    ASSIGN_OR_RETURN(const Fd lock, AwaitLock(place, is_finished));
    if (is_finished() || !lock.valid()) {
      absl::SleepFor(absl::Milliseconds(5));
      continue;
    }
    ASSIGN_OR_RETURN(const Path folder, FreshFolder(place));
    RETURN_IF_ERROR(fill(folder));
    RETURN_IF_ERROR(MarkFinished(place, folder));
  }
}

absl::StatusOr<BuildCache::Entry> BuildCache::Update(const std::string& key,
                                                     const Fill& fill) const {
  const Path place = PlaceOf(key);
  Entry entry;
  ASSIGN_OR_RETURN(entry.lock, AwaitLock(place, [] { return false; }));
  if (const std::optional<FinishedBuild> finished = ReadFinished(place)) {
    entry.folder = place / absl::StrCat(finished->number);
    RETURN_IF_ERROR(RemoveAll(place / "whole"));
  } else {
    ASSIGN_OR_RETURN(entry.folder, FreshFolder(place));
  }
  const absl::Status filled = fill(entry.folder);
  if (!absl::IsCancelled(filled))
    RETURN_IF_ERROR(MarkFinished(place, entry.folder));
  RETURN_IF_ERROR(filled);
  return entry;
}

absl::Status BuildCache::Forget(const std::string& key) const {
  const Path place = PlaceOf(key);
  ASSIGN_OR_RETURN(const Fd lock,
                   AwaitLock(place, [&] { return !ReadFinished(place); }));
  return lock.valid() ? RemoveAll(place / "whole") : absl::OkStatus();
}

void BuildCache::Trim() const {
  struct Use {
    fs::file_time_type time;
    std::optional<FinishedBuild> finished;
    Path place;
  };
  std::vector<Use> uses;
  uint64_t total = 0;
  for (const Path& place : Children(folder_)) {
    std::error_code error;
    uses.push_back({fs::last_write_time(place / "whole", error),
                    ReadFinished(place), place});
    total += uses.back().finished.value_or(FinishedBuild()).bytes;
  }
  std::ranges::sort(uses, {}, &Use::time);
  for (const Use& use : uses) {
    if (use.finished && total <= max_bytes_) continue;
    const absl::StatusOr<Fd> lock = TryLock(use.place, LOCK_EX);
    // Its build may have finished since we looked.
    if (!lock.ok() || !lock->valid() ||
        (!use.finished && ReadFinished(use.place)))
      continue;
    Empty(use.place);
    unlink((use.place / "lock").c_str());
    rmdir(use.place.c_str());
    total -= use.finished.value_or(FinishedBuild()).bytes;
  }
}

}  // namespace samerig::cli
