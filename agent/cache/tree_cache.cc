#include "agent/cache/tree_cache.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "common/base/digest.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/files/tree.h"

namespace samerig::cache {
namespace {

namespace fs = std::filesystem;
using Entry = v1::Tree::Entry;

// How many listings a fetch reads in search of older versions of its files.
constexpr int kMostSearched = 4;

absl::Status CannotFit(const DiskSpace& needed, const DiskSpace& most,
                       uint64_t min_free_bytes) {
  if (needed.bytes <= most.bytes) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "it needs %d inodes, and the agent's disk can spare only %d; list what "
        "does not run in .samerigignore, or give the agent a larger disk",
        needed.inodes, most.inodes));
  }
  return absl::ResourceExhaustedError(absl::StrFormat(
      "it needs %s, and the agent's disk can spare only %s above its "
      "--min-free-disk of %s; list what does not run in .samerigignore, or "
      "give the agent a larger disk",
      FormatBytes(needed.bytes), FormatBytes(most.bytes),
      FormatBytes(min_free_bytes)));
}

DiskSpace SpaceOfFiles(const v1::Tree& tree) {
  DiskSpace space;
  for (const Entry& entry : tree.entries()) {
    if (entry.kind() == Entry::KIND_FILE)
      space = space + SpaceOfFile(entry.size());
  }
  return space;
}

}  // namespace

TreeCache::TreeCache(const Path& folder, Options options)
    : folder_(folder),
      options_(std::move(options)),
      disk_(folder, options_.min_free_bytes),
      watch_(folder / "blobs") {}

absl::StatusOr<std::unique_ptr<TreeCache>> TreeCache::Open(const Path& folder,
                                                           Options options) {
  // The job's user owns the files, and must not be able to reach them here.
  RETURN_IF_ERROR(MakeFolders(folder, 0700));
  for (const char* part : {"blobs", "trees", "listings"})
    RETURN_IF_ERROR(MakeFolders(folder / part));
  for (const char* scratch : {"copy", "download"})
    RETURN_IF_ERROR(RemoveAll(folder / scratch));
  std::unique_ptr<TreeCache> cache(new TreeCache(folder, std::move(options)));
  std::error_code error;
  for (const fs::directory_entry& listing :
       fs::directory_iterator(folder / "listings", error)) {
    const std::string digest = listing.path().filename();
    const DiskSpace space = SpaceOfFile(listing.file_size(error));
    if (IsDigest(digest) && !error)
      cache->trees_[digest] = {listing.last_write_time(error), space, space};
  }
  return cache;
}

absl::StatusOr<TreeCache::Pin> TreeCache::Fetch(const std::string& digest,
                                                Origin& origin,
                                                const std::stop_token& stop) {
  if (!IsDigest(digest))
    return absl::InvalidArgumentError(
        "a job names a tree by something that is not a digest");
  std::unique_lock lock(disk_mutex_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(100))) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
  }
  const auto known = trees_.find(digest);
  Pin pin = known == trees_.end() ? nullptr : known->second.pin.lock();
  if (!pin) {
    RETURN_IF_ERROR(Prepare(digest, origin, stop));
    pin = std::make_shared<const Path>(FolderOf(digest));
  }
  Held& held = trees_.at(digest);
  held.pin = pin;
  held.used = fs::file_time_type::clock::now();
  std::error_code ignored;
  fs::last_write_time(ListingOf(digest), held.used, ignored);
  return pin;
}

void TreeCache::ShrinkUntil(const std::function<bool()>& enough) {
  const std::unique_lock lock(disk_mutex_, std::try_to_lock);
  if (lock.owns_lock() && !enough() && OpenBlobs().ok()) DropUntil(enough);
}

std::vector<std::string> TreeCache::Digests() const {
  const std::scoped_lock lock(digests_mutex_);
  std::vector<std::string> digests;
  digests.reserve(trees_.size());
  for (const auto& tree : trees_) digests.push_back(tree.first);
  return digests;
}

Path TreeCache::FolderOf(const std::string& digest) const {
  return folder_ / "trees" / digest;
}

Path TreeCache::ListingOf(const std::string& digest) const {
  return folder_ / "listings" / digest;
}

std::optional<v1::Tree> TreeCache::ReadListing(
    const std::string& digest) const {
  const auto bytes = ReadFile(ListingOf(digest), files::kMaxTreeBytes);
  if (!bytes.ok() || Digest(*bytes) != digest) return std::nullopt;
  absl::StatusOr<v1::Tree> tree = files::ParseTree(*bytes);
  return tree.ok() ? std::optional(*std::move(tree)) : std::nullopt;
}

absl::Status TreeCache::OpenBlobs() {
  if (blobs_) return absl::OkStatus();
  ASSIGN_OR_RETURN(blobs_, BlobFolder::Open(folder_ / "blobs", options_.owner));
  return absl::OkStatus();
}

absl::Status TreeCache::Prepare(const std::string& digest, Origin& origin,
                                const std::stop_token& stop) {
  const Path root = FolderOf(digest);
  if (watch_.IsKnownIntact(root)) return absl::OkStatus();
  RETURN_IF_ERROR(OpenBlobs());
  std::optional<v1::Tree> tree = ReadListing(digest);
  if (!tree) {
    ASSIGN_OR_RETURN(tree, origin.Listing(digest));
  }
  const auto known = trees_.find(digest);
  const std::optional<Seal> seal =
      known == trees_.end() ? std::nullopt : known->second.seal;
  if (!seal || seal != ReadSeal(*tree, root)) {
    if (seal) watch_.ForgetAll();
    const absl::Status made = Make(digest, *tree, origin, stop);
    blobs_->ForgetPlan();
    if (!made.ok()) {
      may_have_orphans_ = true;
      Drop(digest).IgnoreError();
      // If something else has filled the disk meanwhile, the files that arrived
      // are not worth keeping for the next try.
      if (!disk_.Spare().Holds({1, 1})) blobs_->Sweep();
      return made;
    }
  }
  if (!options_.open_to_jobs) watch_.Add(*tree, root);
  return absl::OkStatus();
}

absl::Status TreeCache::Make(const std::string& digest, const v1::Tree& tree,
                             Origin& origin, const std::stop_token& stop) {
  if (trees_.contains(digest)) may_have_orphans_ = true;
  RETURN_IF_ERROR(Drop(digest));
  ASSIGN_OR_RETURN(const BlobFolder::Plan plan, MakeRoom(tree, stop));

  std::vector<std::string> wanted;
  absl::flat_hash_map<absl::string_view, const Entry*> entries;
  for (const Entry* entry : plan.missing) {
    wanted.push_back(entry->digest());
    entries[entry->digest()] = entry;
  }
  const Path scratch = folder_ / "download";
  RETURN_IF_ERROR(origin.Blobs(
      digest, wanted, FindOlder(plan), scratch, [&](const std::string& blob) {
        return blobs_->Adopt(scratch, *entries.at(blob));
      }));

  // The listing comes first, so that a half-made folder can be found and
  // dropped.
  RETURN_IF_ERROR(WriteFile(ListingOf(digest), tree.SerializeAsString()));
  ASSIGN_OR_RETURN(
      const Seal seal,
      LayOut(tree, plan, *blobs_, FolderOf(digest), options_.owner, stop));
  const DiskSpace overhead = disk_.OverheadOf(tree);
  const std::scoped_lock lock(digests_mutex_);
  trees_[digest] = {.overhead = overhead,
                    .whole = overhead + SpaceOfFiles(tree),
                    .seal = seal};
  return absl::OkStatus();
}

absl::StatusOr<BlobFolder::Plan> TreeCache::MakeRoom(
    const v1::Tree& tree, const std::stop_token& stop) {
  const DiskSpace overhead = disk_.OverheadOf(tree);
  // Dropping a tree frees files that can be reused without a copy, so the plan
  // is made again afterwards.
  while (true) {
    ASSIGN_OR_RETURN(BlobFolder::Plan plan, blobs_->MakePlan(tree, stop));
    DiskSpace needed = overhead;
    for (const uint64_t size : plan.new_files)
      needed = needed + SpaceOfFile(size);
    const auto fits = [&] { return disk_.Spare().Holds(needed); };

    // Fail before dropping any tree if even an empty cache would be too small.
    if (!fits() && !(disk_.Spare() + MostFreed()).Holds(needed)) {
      if (options_.shrink_others) options_.shrink_others(fits);
      const DiskSpace most = disk_.Spare() + MostFreed();
      if (!most.Holds(needed))
        return CannotFit(needed, most, options_.min_free_bytes);
    }
    const bool cramped = !fits();
    const bool dropped = DropUntil([&] {
      return fits() && (Size() + needed).bytes <= options_.max_bytes;
    });
    // The plan may keep a dropped tree's file only as the source of a copy. No
    // tree will link to that file afterwards.
    may_have_orphans_ |= dropped && plan.new_files.size() > plan.missing.size();
    if (cramped && dropped) continue;
    if (!fits() && options_.shrink_others) options_.shrink_others(fits);
    if (fits()) return plan;
    return CannotFit(needed, disk_.Spare(), options_.min_free_bytes);
  }
}

files::OlderVersions TreeCache::FindOlder(const BlobFolder::Plan& plan) const {
  std::vector<const Entry*> left;
  std::ranges::copy_if(plan.missing, std::back_inserter(left),
                       [](const Entry* entry) {
                         return entry->size() >= files::kMinDeltaBytes;
                       });
  files::OlderVersions older;
  const std::vector<std::string> digests = ByUse();
  int searched = 0;
  for (auto digest = digests.rbegin();
       digest != digests.rend() && searched < kMostSearched; ++digest) {
    const Path root = FolderOf(*digest);
    if (std::ranges::none_of(left, [&](const Entry* entry) {
          return faccessat(AT_FDCWD, (root / entry->path()).c_str(), F_OK,
                           AT_SYMLINK_NOFOLLOW) == 0;
        })) {
      continue;
    }
    ++searched;
    const v1::Tree tree = ReadListing(*digest).value_or(v1::Tree());
    std::erase_if(left, [&](const Entry* entry) {
      const auto same = std::partition_point(
          tree.entries().begin(), tree.entries().end(),
          [&](const Entry& other) { return other.path() < entry->path(); });
      if (same == tree.entries().end() || same->path() != entry->path() ||
          same->kind() != Entry::KIND_FILE ||
          same->digest() == entry->digest()) {
        return false;
      }
      older[entry->digest()] = {same->digest(), root / same->path()};
      return true;
    });
  }
  return older;
}

DiskSpace TreeCache::Size() const {
  DiskSpace size = blobs_->space();
  for (const auto& tree : trees_) size = size + tree.second.overhead;
  return size;
}

DiskSpace TreeCache::MostFreed() const {
  DiskSpace freed = Size();
  DiskSpace largest_in_use;
  for (const auto& [digest, held] : trees_) {
    if (!held.pin.expired() && held.whole.bytes > largest_in_use.bytes)
      largest_in_use = held.whole;
    // The folders of a tree from an earlier process were never counted. Each
    // takes at least 20 bytes of the listing, which bounds their number.
    const uint64_t folders = held.seal ? 0 : held.overhead.bytes / 20;
    freed = freed + DiskSpace{folders * kBlockBytes, folders};
  }
  return freed - largest_in_use;
}

std::vector<std::string> TreeCache::ByUse() const {
  std::vector<std::string> digests = Digests();
  std::ranges::sort(digests, {}, [&](const std::string& digest) {
    return trees_.at(digest).used;
  });
  return digests;
}

absl::Status TreeCache::Drop(const std::string& digest) {
  watch_.Remove(FolderOf(digest));
  {
    const std::scoped_lock lock(digests_mutex_);
    trees_.erase(digest);
  }
  RETURN_IF_ERROR(RemoveAll(FolderOf(digest)));
  return RemoveAll(ListingOf(digest));
}

bool TreeCache::DropUntil(const std::function<bool()>& enough) {
  if (enough()) return false;
  if (std::exchange(may_have_orphans_, false)) blobs_->Sweep();
  bool dropped = false;
  for (const std::string& digest : ByUse()) {
    if (!trees_.at(digest).pin.expired()) continue;
    if (enough()) break;
    const std::optional<v1::Tree> tree = ReadListing(digest);
    Drop(digest).IgnoreError();
    dropped = true;
    if (tree) {
      blobs_->SweepAfter(*tree);
    } else {
      blobs_->Sweep();
    }
  }
  // Blobs may be left that a plan kept and then did not use.
  if (!enough()) blobs_->Sweep();
  return dropped;
}

}  // namespace samerig::cache
