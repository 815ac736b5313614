#include "agent/isolation/written_files.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <climits>
#include <ctime>
#include <optional>

namespace samerig::isolation {
namespace {

using Next = FolderWalk::Next;

constexpr size_t kMaxRemembered = 100'000;

bool IsOnOverlay(const FolderEntry& entry) {
  struct statfs info{};
  return statfs(entry.parent.PathTo(entry.name).c_str(), &info) == 0 &&
         info.f_type == OVERLAYFS_SUPER_MAGIC;
}

}  // namespace

WrittenFiles::WrittenFiles(WritablePlaces places, bool holds_copies)
    : places_(std::move(places)) {
  // File systems take their timestamps from the coarse clock.
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  start_ = absl::TimeFromTimespec(now);
  if (holds_copies) copies_ = CountOwn(false);
}

std::optional<WrittenFiles::FileId> WrittenFiles::IdIfNew(
    const FolderEntry& entry, const struct stat& file) const {
  struct statx info{};
  if (statx(entry.parent.fd(), entry.name.c_str(),
            S_ISLNK(file.st_mode) ? AT_SYMLINK_NOFOLLOW : 0, STATX_BTIME,
            &info) != 0 ||
      (info.stx_mask & STATX_BTIME) == 0) {
    return std::nullopt;
  }
  const absl::Time born = absl::FromUnixSeconds(info.stx_btime.tv_sec) +
                          absl::Nanoseconds(info.stx_btime.tv_nsec);
  if (born < start_) return std::nullopt;
  return FileId(file.st_dev, file.st_ino, born);
}

bool WrittenFiles::IsSurelyOwn(const FolderEntry& entry,
                               const struct stat& file) const {
  const std::optional<FileId> id = IdIfNew(entry, file);
  return id && seen_open_.contains(*id);
}

WrittenFiles::ByDevice WrittenFiles::CountOwn(bool grant_access) const {
  ByDevice use;
  for (const Path& place : places_.own) {
    DiskAmount& amount = use[DeviceOf(place)];
    amount = amount + DiskUse(place, grant_access);
  }
  return use;
}

// Notes the new files that `processes` are writing, and adds to `use` their
// deleted files, which take space for as long as they are open.
void WrittenFiles::CountOpen(const std::vector<pid_t>& processes,
                             ByDevice& use) {
  std::set<std::pair<dev_t, ino_t>> counted;
  bool of_the_job = true;
  const auto look = [&](const FolderEntry& descriptor) {
    const auto link = descriptor.Stat();
    struct stat file{};
    if (!link || (link->st_mode & S_IWUSR) == 0 ||
        fstatat(descriptor.parent.fd(), descriptor.name.c_str(), &file, 0) !=
            0 ||
        !S_ISREG(file.st_mode)) {
      return Next::kGoOn;
    }
    if (file.st_nlink > 0) {
      const std::optional<FileId> id = IdIfNew(descriptor, file);
      if (id && of_the_job && seen_open_.size() < kMaxRemembered)
        seen_open_.insert(*id);
    } else if (counted.emplace(file.st_dev, file.st_ino).second) {
      // An overlay writes to the side's own disk, under another device number.
      const dev_t device =
          IsOnOverlay(descriptor) ? DeviceOf(places_.own.front()) : file.st_dev;
      if (use.contains(device)) use[device].Add(file);
    }
    return Next::kGoOn;
  };
  for (const pid_t process : processes) {
    WalkFolder(absl::StrCat("/proc/", process, "/fd"), {look}).IgnoreError();
  }
  // The agent keeps a launch's large output in deleted files of its own, so
  // those count too.
  of_the_job = false;
  if (places_.only_job) WalkFolder("/proc/self/fd", {look}).IgnoreError();
}

void WrittenFiles::NoteOpen(const std::vector<pid_t>& processes) {
  ByDevice ignored;
  CountOpen(processes, ignored);
}

void WrittenFiles::WalkShared(
    const Path& place, bool thorough,
    const std::function<void(const FolderEntry&, const struct stat&)>& visit)
    const {
  const dev_t device = DeviceOf(place);
  const auto look = [&](const FolderEntry& entry) {
    const auto info = entry.Stat();
    if (!info || info->st_dev != device ||
        (entry.is_folder && entry.path.size() < PATH_MAX &&
         absl::c_linear_search(places_.skipped, place / entry.path))) {
      return Next::kSkipContents;
    }
    if (info->st_uid == places_.user &&
        absl::TimeFromTimespec(info->st_ctim) >= start_)
      visit(entry, *info);
    const bool writable = info->st_uid == places_.user ||
                          (info->st_mode & (S_IWGRP | S_IWOTH)) != 0;
    return thorough || writable ? Next::kGoOn : Next::kSkipContents;
  };
  WalkFolder(place, {look}).IgnoreError();
}

WrittenFiles::ByDevice WrittenFiles::Count(const std::vector<pid_t>& processes,
                                           bool thorough) {
  ByDevice use = CountOwn(thorough);
  for (auto& [device, amount] : use) amount = amount - copies_[device];
  for (const auto* shared : {&places_.temporary, &places_.kept}) {
    for (const Path& place : *shared) use.try_emplace(DeviceOf(place));
  }
  CountOpen(processes, use);
  const bool by_owner = thorough && places_.only_job;
  if (!by_owner && seen_open_.empty()) return use;
  const auto add = [&](const FolderEntry& entry, const struct stat& file) {
    if (by_owner || IsSurelyOwn(entry, file)) use[file.st_dev].Add(file);
  };
  for (const auto* shared : {&places_.temporary, &places_.kept}) {
    for (const Path& place : *shared) WalkShared(place, thorough, add);
  }
  return use;
}

void WrittenFiles::RemoveTemporary() const {
  if (seen_open_.empty()) return;
  const auto remove = [&](const FolderEntry& entry, const struct stat& file) {
    if (IsSurelyOwn(entry, file))
      unlinkat(entry.parent.fd(), entry.name.c_str(), 0);
  };
  for (const Path& place : places_.temporary)
    WalkShared(place, /*thorough=*/true, remove);
}

}  // namespace samerig::isolation
