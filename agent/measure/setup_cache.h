#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::measure {

// Keeps what `setup` commands wrote, until the machine restarts: those files
// were never synced, and may rest on a driver that has since changed.
// Thread-safe.
class SetupCache {
 public:
  // An entry's folder, which stays for as long as this is held.
  using Pin = std::shared_ptr<const Path>;

  static absl::StatusOr<std::unique_ptr<SetupCache>> Open(const Path& folder,
                                                          uint64_t max_bytes);

  // `key` is a digest. Null if absent.
  Pin Find(const std::string& key);
  // `fill` makes the folder that it is given, and returns the entry's key. With
  // an empty key the entry is never found, and the first Trim after its pin is
  // released removes it.
  using Fill = std::function<absl::StatusOr<std::string>(const Path&)>;
  absl::StatusOr<Pin> Add(const Fill& fill);
  // Removes the least recently used entries that are past the size.
  void Trim();
  // Removes the least recently used entries that no job holds, until `enough`.
  void ShrinkUntil(const std::function<bool()>& enough);

 private:
  struct Entry {
    Pin folder;
    uint64_t bytes = 0;
    std::filesystem::file_time_type used;
  };

  using Entries = std::map<std::string, Entry>;

  SetupCache(Path folder, uint64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}
  std::vector<Entries::iterator> NewestFirst();
  void Remove(Entries::iterator entry);

  Path folder_;
  uint64_t max_bytes_;
  std::mutex mutex_;
  // By folder name, which is a digest only if the entry is whole and reusable.
  Entries entries_;
};

}  // namespace samerig::measure
