#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/cache/blob_folder.h"

namespace samerig::cache {

// Where the cache gets what it lacks. See common/transfer/transfer.h.
class Origin {
 public:
  using Arrived = std::function<absl::Status(const std::string& digest)>;

  virtual ~Origin() = default;
  virtual absl::StatusOr<v1::Tree> Listing(const std::string& tree) = 0;
  virtual absl::Status Blobs(const std::string& tree,
                             std::span<const std::string> digests,
                             const Path& scratch, const Arrived& arrived) = 0;
};

// The builds and inputs that an agent holds, laid out as folders. Past its size
// it drops the trees least recently used, but never one in use. Thread-safe.
class TreeCache {
 public:
  // The folder stays in place while a copy of this pointer lives.
  using Pin = std::shared_ptr<const Path>;

  static absl::StatusOr<std::unique_ptr<TreeCache>> Open(
      const Path& folder, uint64_t max_bytes, std::optional<Owner> owner);

  // Checks the tree, and fetches only the files that are absent or damaged.
  // After a failure those that arrived are kept for the next try.
  absl::StatusOr<Pin> Fetch(const std::string& digest, Origin& origin,
                            const std::stop_token& stop);

  // Drops trees until `enough` holds, unless a fetch is under way.
  void ShrinkUntil(const std::function<bool()>& enough);

  // Sorted. Never waits for a fetch.
  std::vector<std::string> Digests() const;

 private:
  TreeCache(const Path& folder, uint64_t max_bytes, std::optional<Owner> owner);

  Path FolderOf(const std::string& digest) const;
  Path ListingOf(const std::string& digest) const;
  absl::StatusOr<v1::Tree> ReadListing(const std::string& digest,
                                       Origin& origin) const;
  bool IsLaidOut(const v1::Tree& tree, const Path& root) const;
  absl::Status LayOut(const std::string& digest, const v1::Tree& tree);
  void Drop(const std::string& digest);
  void DropUntil(const std::function<bool()>& enough);

  const Path folder_;
  const uint64_t max_bytes_;
  const std::optional<Owner> owner_;

  // Held while the disk is read or changed.
  std::timed_mutex disk_mutex_;
  BlobFolder blobs_;
  std::map<std::string, std::weak_ptr<const Path>> pins_;
  // Trees that this process laid out. An older one may link to a damaged file.
  std::set<std::string> trusted_;

  mutable std::mutex digests_mutex_;
  std::set<std::string> digests_;
};

}  // namespace samerig::cache
