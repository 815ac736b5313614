#include "agent/isolation/read_watch.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <linux/magic.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "agent/isolation/folders.h"
#include "common/base/text.h"

// The release archive is built with the headers of Linux 4.18, which lack this.
#ifndef FAN_MARK_FILESYSTEM
#define FAN_MARK_FILESYSTEM 0x100
#endif

namespace samerig::isolation {

bool ReadWatch::AddOverlay(const Fd& folder, const Path& name,
                           const std::vector<Path>& other_names) {
  struct statfs system = {};
  if (fstatfs(folder.get(), &system) != 0 ||
      system.f_type != OVERLAYFS_SUPER_MAGIC) {
    return false;
  }
  // Each event opens its file for us. That may be a pipe, so it must not block.
  Fd events(fanotify_init(FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK,
                          O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (fanotify_mark(events.get(), FAN_MARK_ADD | FAN_MARK_FILESYSTEM, FAN_OPEN,
                    folder.get(), ".") != 0) {
    return false;
  }
  overlay_events_ = std::move(events);
  name_ = name;
  names_ = {name};
  for (const Path& other : other_names) {
    std::error_code ignored;
    names_.insert({other, std::filesystem::weakly_canonical(other, ignored)});
  }
  return true;
}

void ReadWatch::AddFolders(Fd events, std::map<int, Path> folders, bool whole) {
  folders_are_whole_ = whole;
  folder_events_ = std::move(events);
  folders_ = std::move(folders);
}

bool ReadWatch::Collect(std::set<Path>& files) {
  const bool whole = !overlay_events_.valid() || CollectFromOverlay(files);
  return CollectFromFolders(files) && whole && folders_are_whole_;
}

bool ReadWatch::CollectFromOverlay(std::set<Path>& files) const {
  // Each event comes with an open file.
  std::array<fanotify_event_metadata, 64> events{};
  bool whole = true;
  ssize_t size = 0;
  while ((size = read(overlay_events_.get(), events.data(), sizeof(events))) >
         0) {
    for (size_t i = 0; i < size / sizeof(events[0]); ++i)
      whole &= Note(Fd(events[i].fd), files);
  }
  return whole && errno == EAGAIN;
}

bool ReadWatch::Note(const Fd& opened, std::set<Path>& files) const {
  // A full queue gives an event with no file, and so no path.
  std::error_code ignored;
  const Path link = std::filesystem::read_symlink(
      absl::StrCat("/proc/self/fd/", opened.get()), ignored);
  const Path path = Std(absl::StripSuffix(link.native(), " (deleted)"));
  for (const Path& name : names_) {
    if (name.empty() || !IsWithin(path, name)) continue;
    files.insert(name_ / path.lexically_relative(name));
    return true;
  }
  return false;
}

bool ReadWatch::CollectFromFolders(std::set<Path>& files) {
  std::array<char, 16384> buffer{};
  ssize_t size = 0;
  while ((size = read(folder_events_.get(), buffer.data(), buffer.size())) >
         0) {
    inotify_event event{};
    for (ssize_t at = 0; at < size; at += sizeof(event) + event.len) {
      std::memcpy(&event, &buffer[at], sizeof(event));
      if ((event.mask & IN_Q_OVERFLOW) != 0) return false;
      if (event.len > 0 && (event.mask & IN_ISDIR) == 0) {
        files.insert(folders_[event.wd] / &buffer[at + sizeof(event)]);
      }
    }
  }
  return true;
}

}  // namespace samerig::isolation
