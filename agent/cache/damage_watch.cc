#include "agent/cache/damage_watch.h"

#include <absl/strings/numbers.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace samerig::cache {
namespace {

// A write through a memory map shows only as its file is closed.
constexpr uint32_t kWrites = IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE;
constexpr uint32_t kChanges = kWrites | IN_CREATE | IN_DELETE | IN_MOVE |
                              IN_DELETE_SELF | IN_MOVE_SELF | IN_DONT_FOLLOW;
// Each watch keeps an inode in the kernel's memory.
constexpr size_t kMostWatches = 200'000;
constexpr size_t kMostTrees = 64;

}  // namespace

DamageWatch::DamageWatch(Path blobs) : blobs_(std::move(blobs)) {
  if (size_t limit = 0; absl::SimpleAtoi(
          ReadFile("/proc/sys/fs/inotify/max_user_watches").value_or(""),
          &limit)) {
    most_ = std::min(kMostWatches, limit / 2);
  }
}

void DamageWatch::Add(const v1::Tree& tree, const Path& root) {
  std::vector<std::string> folders = {root};
  for (const v1::Tree::Entry& entry : tree.entries()) {
    if (entry.kind() == v1::Tree::Entry::KIND_FOLDER)
      folders.push_back(root.native() + "/" + entry.path());
  }
  if (folders.size() > most_) return;
  if (!events_.valid()) {
    Fd events(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (inotify_add_watch(events.get(), blobs_.c_str(), kWrites) < 0) return;
    events_ = std::move(events);
  }
  while (used_ + folders.size() > most_ || trees_.size() >= kMostTrees) {
    Unwatch(trees_.front());
    trees_.pop_front();
  }
  Watched& watched = trees_.emplace_back(Watched{root});
  for (const std::string& folder : folders) {
    const int watch =
        inotify_add_watch(events_.get(), folder.c_str(), kChanges);
    if (watch < 0) return Remove(root);
    watched.watches.push_back(watch);
    ++used_;
  }
}

void DamageWatch::Remove(const Path& root) {
  const auto found = std::ranges::find(trees_, root, &Watched::root);
  if (found == trees_.end()) return;
  Unwatch(*found);
  trees_.erase(found);
}

bool DamageWatch::IsKnownIntact(const Path& root) {
  if (written_ || SawWrites()) ForgetAll();
  const auto found = std::ranges::find(trees_, root, &Watched::root);
  if (found == trees_.end()) return false;
  std::rotate(found, found + 1, trees_.end());
  return true;
}

void DamageWatch::ForgetAll() {
  events_ = Fd();
  trees_.clear();
  used_ = 0;
  written_ = false;
}

// An overflow of the event queue counts as a write, since it may hide one.
bool DamageWatch::SawWrites() const {
  std::array<char, 16384> buffer;
  ssize_t size = 0;
  while ((size = read(events_.get(), buffer.data(), buffer.size())) > 0) {
    inotify_event event{};
    for (ssize_t at = 0; at < size; at += sizeof(event) + event.len) {
      std::memcpy(&event, &buffer[at], sizeof(event));
      if (event.mask != IN_IGNORED) return true;
    }
  }
  return false;
}

void DamageWatch::Unwatch(const Watched& watched) {
  // Each removal queues an event, and together they would fill the queue.
  constexpr size_t kRemovalsARead = 1024;
  for (const int watch : watched.watches) {
    inotify_rm_watch(events_.get(), watch);
    if (--used_ % kRemovalsARead == 0) written_ |= SawWrites();
  }
}

}  // namespace samerig::cache
