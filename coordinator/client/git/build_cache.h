// The folders in which commits and working trees are built, and then kept. Any
// number of processes may share them, and any of those may be killed.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/base/file.h"

namespace samerig::cli {

class BuildCache {
 public:
  static constexpr uint64_t kDefaultBytes = uint64_t{10} << 30;

  // A folder that nobody else changes or removes while this lives.
  struct Entry {
    Path folder;
    Fd lock;
  };
  using Fill = std::function<absl::Status(const Path& folder)>;

  // Opens the cache under SAMERIG_HOME. SAMERIG_BUILD_CACHE sets its size.
  static absl::StatusOr<BuildCache> Open();
  BuildCache(Path folder, uint64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  // Returns the finished folder for `key`, if there is one. It never waits.
  absl::StatusOr<std::optional<Entry>> Find(const std::string& key) const;

  // Returns the finished folder for `key`. If there is none, calls `fill` on an
  // empty folder, and keeps that only if `fill` returns OK. Waits while another
  // process fills it.
  absl::StatusOr<Entry> Make(const std::string& key, const Fill& fill) const;

  // Calls `fill` on the folder that the last Update of `key` left, or on an
  // empty one if that call was killed or Cancelled. Waits while another process
  // holds the folder.
  absl::StatusOr<Entry> Update(const std::string& key, const Fill& fill) const;

  // Makes the next Make or Update of `key` start from an empty folder. Waits
  // while another process holds the folder.
  absl::Status Forget(const std::string& key) const;

  // Removes the least recently used entries that are not in use, until the
  // cache is within its size.
  void Trim() const;

 private:
  Path PlaceOf(const std::string& key) const;

  Path folder_;
  uint64_t max_bytes_;
};

}  // namespace samerig::cli
