#include "agent/measure/setup_cache.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

#include "agent/isolation/disk_use.h"
#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/log.h"
#include "common/base/status.h"

namespace samerig::measure {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxEntries = 2000;
// A file in each entry that holds the entry's size. Its modification time is
// that of the entry's last use.
constexpr const char* kSizeFile = "size";

// What cannot be removed must not keep the agent from starting.
void RemoveOrLog(const Path& folder) {
  if (const absl::Status status = RemoveAll(folder); !status.ok())
    LogWarning("%s", status.message());
}

}  // namespace

absl::StatusOr<std::unique_ptr<SetupCache>> SetupCache::Open(
    const Path& folder, uint64_t max_bytes) {
  const Path current =
      folder /
      Digest(ReadFile("/proc/sys/kernel/random/boot_id").value_or(RandomHex(8)))
          .substr(0, 12);
  RETURN_IF_ERROR(MakeFolders(current, 0700));
  std::error_code error;
  for (const auto& boot : fs::directory_iterator(folder, error)) {
    if (boot.path() != current) RemoveOrLog(boot.path());
  }
  std::unique_ptr<SetupCache> cache(new SetupCache(current, max_bytes));
  for (const auto& found : fs::directory_iterator(current, error)) {
    const Path size = found.path() / kSizeFile;
    Entry entry = {.folder = std::make_shared<Path>(found.path()),
                   .used = fs::last_write_time(size, error)};
    if (absl::SimpleAtoi(ReadFile(size).value_or(""), &entry.bytes)) {
      cache->entries_[found.path().filename()] = std::move(entry);
    } else {
      RemoveOrLog(found.path());
    }
  }
  cache->Trim();
  return cache;
}

SetupCache::Pin SetupCache::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  Entry& entry = found->second;
  entry.used = fs::file_time_type::clock::now();
  std::error_code ignored;
  fs::last_write_time(*entry.folder / kSizeFile, entry.used, ignored);
  return entry.folder;
}

absl::StatusOr<SetupCache::Pin> SetupCache::Add(const Fill& fill) {
  Path folder = folder_ / RandomHex(8);
  const absl::StatusOr<std::string> filled = fill(folder);
  absl::Status status = filled.status();
  const uint64_t bytes = isolation::DiskUse(folder).bytes;
  if (status.ok()) status = WriteFile(folder / kSizeFile, absl::StrCat(bytes));
  if (!status.ok()) {
    RemoveAll(folder).IgnoreError();
    return status;
  }
  const std::lock_guard lock(mutex_);
  const std::string& key = *filled;
  // Another job may have got there first.
  if (IsDigest(key) && !entries_.contains(key) &&
      rename(folder.c_str(), (folder_ / key).c_str()) == 0) {
    folder = folder_ / key;
  }
  Entry& entry = entries_[folder.filename()];
  entry = {std::make_shared<Path>(folder), bytes,
           fs::file_time_type::clock::now()};
  return entry.folder;
}

std::vector<SetupCache::Entries::iterator> SetupCache::NewestFirst() {
  std::vector<Entries::iterator> sorted;
  for (auto it = entries_.begin(); it != entries_.end(); ++it) {
    sorted.push_back(it);
  }
  std::ranges::sort(sorted, std::greater(),
                    [](Entries::iterator it) { return it->second.used; });
  return sorted;
}

void SetupCache::Remove(Entries::iterator entry) {
  const Path& folder = *entry->second.folder;
  // The size file goes first, so that a half-removed entry never looks whole
  // after a crash.
  RemoveOrLog(folder / kSizeFile);
  RemoveOrLog(folder);
  entries_.erase(entry);
}

void SetupCache::ShrinkUntil(const std::function<bool()>& enough) {
  const std::lock_guard lock(mutex_);
  for (auto left = NewestFirst(); !left.empty() && !enough(); left.pop_back()) {
    if (left.back()->second.folder.use_count() == 1) Remove(left.back());
  }
}

void SetupCache::Trim() {
  const std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  size_t count = 0;
  for (const auto it : NewestFirst()) {
    const auto& [name, entry] = *it;
    const bool wanted = IsDigest(name) && count < kMaxEntries &&
                        bytes + entry.bytes <= max_bytes_;
    if (wanted || entry.folder.use_count() > 1) {
      bytes += entry.bytes;
      ++count;
      continue;
    }
    Remove(it);
  }
}

}  // namespace samerig::measure
