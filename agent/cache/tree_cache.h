#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/cache/blob_folder.h"
#include "agent/cache/damage_watch.h"
#include "agent/cache/layout.h"
#include "common/files/older_version.h"

namespace samerig::cache {

// Where the cache gets what it lacks. See common/transfer/transfer.h.
class Origin {
 public:
  using Arrived = std::function<absl::Status(const std::string& digest)>;

  virtual ~Origin() = default;
  virtual absl::StatusOr<v1::Tree> Listing(const std::string& tree) = 0;
  virtual absl::Status Blobs(const std::string& tree,
                             std::span<const std::string> digests,
                             const files::OlderVersions& older,
                             const Path& scratch, const Arrived& arrived) = 0;
};

struct Options {
  // The size limit of the cache. Trees that are in use may exceed it.
  uint64_t max_bytes = 0;
  // A fetch never leaves less than this free on the disk.
  uint64_t min_free_bytes = 0;
  std::optional<Owner> owner = {};
  // Whether jobs can write to the cache. If so, every file of a tree is checked
  // before each job.
  bool open_to_jobs = false;
  // Frees what else the agent keeps on the disk, until `enough` holds.
  std::function<void(const std::function<bool()>& enough)> shrink_others = {};
};

// The builds and inputs that an agent holds, laid out as folders. To make room
// it drops the trees least recently used, but never one in use. Thread-safe.
class TreeCache {
 public:
  // The folder stays in place while a copy of this pointer lives.
  using Pin = std::shared_ptr<const Path>;

  static absl::StatusOr<std::unique_ptr<TreeCache>> Open(const Path& folder,
                                                         Options options);

  // Checks the tree, and fetches only the files that are absent or damaged.
  // After a failure those that arrived are kept for the next try.
  // ResourceExhausted: the disk cannot hold it.
  absl::StatusOr<Pin> Fetch(const std::string& digest, Origin& origin,
                            const std::stop_token& stop);

  // Drops trees until `enough` holds, unless a fetch is under way.
  void ShrinkUntil(const std::function<bool()>& enough);

  // Sorted. Never waits for a fetch.
  std::vector<std::string> Digests() const;

 private:
  struct Held {
    std::filesystem::file_time_type used;
    // The tree's space without its files' contents, and with them. For a tree
    // that an earlier process laid out, both hold only the listing's size.
    DiskSpace overhead;
    DiskSpace whole;
    // Absent if an earlier process laid the tree out. Such a tree may link to a
    // damaged file, so it is laid out again before use.
    std::optional<Seal> seal;
    std::weak_ptr<const Path> pin;
  };

  TreeCache(const Path& folder, Options options);

  Path FolderOf(const std::string& digest) const;
  Path ListingOf(const std::string& digest) const;
  std::optional<v1::Tree> ReadListing(const std::string& digest) const;
  // Opens `blobs_` on first use, since listing its files can take seconds.
  absl::Status OpenBlobs();
  absl::Status Prepare(const std::string& digest, Origin& origin,
                       const std::stop_token& stop);
  absl::Status Make(const std::string& digest, const v1::Tree& tree,
                    Origin& origin, const std::stop_token& stop);
  absl::StatusOr<BlobFolder::Plan> MakeRoom(const v1::Tree& tree,
                                            const std::stop_token& stop);
  files::OlderVersions FindOlder(const BlobFolder::Plan& plan) const;
  DiskSpace Size() const;
  // An upper bound on the space that dropping every unused tree would free.
  DiskSpace MostFreed() const;
  // The least recently used first.
  std::vector<std::string> ByUse() const;
  absl::Status Drop(const std::string& digest);
  // Drops unused trees, the least recently used first, until `enough` holds.
  // Returns whether it dropped any.
  bool DropUntil(const std::function<bool()>& enough);

  const Path folder_;
  const Options options_;
  const Disk disk_;

  // Held while the disk is read or changed.
  std::timed_mutex disk_mutex_;
  std::optional<BlobFolder> blobs_;
  // Whether `blobs_` may hold files that no tree links to, as after a failed
  // fetch.
  bool may_have_orphans_ = true;
  DamageWatch watch_;
  // Adding or removing a tree takes both mutexes, so either is enough to read
  // the keys.
  std::map<std::string, Held> trees_;
  mutable std::mutex digests_mutex_;
};

}  // namespace samerig::cache
