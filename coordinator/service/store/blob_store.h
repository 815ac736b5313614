// The coordinator's files: a folder of Zstandard frames (blobs), each named by
// the digest of its content. A blob gets that name only once it is complete and
// checked.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/files/compression.h"
#include "coordinator/service/store/whole_trees.h"
#include "samerig/v1/files.pb.h"

namespace samerig::store {

class Deltas;

// One upload, of any number of blobs. Not thread-safe. Destroying it discards
// whatever is not yet on disk, so a half-sent blob leaves nothing behind.
class BlobWriter {
 public:
  virtual ~BlobWriter() = default;

  // Takes the next chunk, and does a few milliseconds of the work that it asks
  // for. After an error the writer is of no more use.
  //
  // InvalidArgument: a malformed digest, chunks of two blobs mixed, or data
  // that is not one frame holding what the digest says.
  // ResourceExhausted: the disk is full, or the blob is past the size limit.
  virtual absl::Status Add(v1::Chunk chunk) = 0;
  // While busy() is true, part of that work is left: call only Continue, which
  // has the same errors as Add.
  virtual bool busy() const = 0;
  virtual absl::Status Continue() = 0;
  // Add and all of its work, for a caller whose thread may block that long.
  absl::Status AddAndWait(v1::Chunk chunk);

  // OK means that every blob but the `unpatched` is on disk. Small blobs share
  // their flushes.
  // InvalidArgument: the last blob had no `last` chunk.
  virtual absl::Status Finish() = 0;

  // The blobs whose deltas could not be applied, and that must be sent whole.
  virtual const std::vector<std::string>& unpatched() const = 0;
  // What the blobs that came as deltas take on disk.
  virtual uint64_t patched_bytes() const = 0;
};

// One blob, as the chunks that a download sends. Not thread-safe.
class BlobReader {
 public:
  virtual ~BlobReader() = default;

  // The next chunk; stop after the one marked `last`. The content is checked as
  // it goes. DataLoss comes in place of the last chunk of a damaged blob, which
  // is dropped so that FindMissing asks for it again. A chunk holds a few
  // megabytes of content at most, so a call is short.
  virtual absl::StatusOr<v1::Chunk> Next() = 0;
};

struct BlobLimits {
  // The limit on one blob, uncompressed.
  uint64_t max_blob_bytes = uint64_t{256} << 30;
  // An upload fails rather than leave less than this free, so that the database
  // has disk space.
  uint64_t min_free_bytes = uint64_t{256} << 20;
};

// Thread-safe, and it must outlive its writers and readers. Every call may wait
// for the disk.
class BlobStore {
 public:
  struct Swept {
    uint64_t blobs = 0;
    uint64_t bytes = 0;
  };

  // Makes `folder` if it is absent, and clears what a crash left half-written.
  // A standby therefore opens it only once it leads.
  static absl::StatusOr<std::unique_ptr<BlobStore>> Open(
      const Path& folder, const BlobLimits& limits = {});

  // Those of `digests` that are not stored. The rest are kept from Sweep for an
  // hour, as is a blob just written. InvalidArgument: one is not a digest.
  absl::StatusOr<std::vector<std::string>> FindMissing(
      std::span<const std::string> digests);

  // If `deltas` is null, the writer applies no deltas. Applying one reads its
  // reference blob, so pass `deltas` only for a caller who may read every blob.
  std::unique_ptr<BlobWriter> NewWriter(Deltas* deltas = nullptr);
  // `content` gets the blob's own bytes as they are read. NotFound: it is not
  // stored.
  absl::StatusOr<std::unique_ptr<BlobReader>> NewReader(
      const std::string& digest, files::Decompressor::Sink content = nullptr);

  // NotFound or DataLoss as for a reader. InvalidArgument: it is not a Tree, or
  // one with a path or link that leaves its folder.
  absl::StatusOr<v1::Tree> ReadTree(const std::string& digest);
  // Like ReadTree, but visits one entry at a time, which takes far less memory.
  absl::Status VisitTree(
      const std::string& digest,
      const std::function<void(const v1::Tree::Entry&)>& visit);

  // OK means that the tree is valid, that all its files are stored, and that
  // they are kept from Sweep for an hour. Call it before accepting a batch.
  // FailedPrecondition: something must be uploaded (again).
  // A large tree costs a look at each file only the first time.
  absl::Status CheckTree(const std::string& digest);
  // Stores the tree `digest` by applying `patch` to a stored tree. Errors are
  // those of CheckTree.
  absl::Status PatchTree(const std::string& digest, const v1::TreePatch& patch);

  // The digests of all blobs, in no order.
  absl::StatusOr<std::vector<std::string>> List() const;

  // Removes each blob that is not in `keep` and was last wanted over an hour
  // before `now_ms`. With a tree, `keep` must hold its files.
  absl::StatusOr<Swept> Sweep(const absl::flat_hash_set<std::string>& keep,
                              int64_t now_ms, bool dry_run);

  // Sweep waits for as long as the result lives.
  std::shared_lock<std::shared_mutex> HoldOffSweeps() {
    return std::shared_lock(holds_);
  }

  // The digests of all blobs, sorted. Sweep leaves those blobs alone for as
  // long as the result lives.
  using Spared = std::shared_ptr<const std::vector<std::string>>;
  absl::StatusOr<Spared> SpareAll();

  // Returns an unused path on the same disk. The next Open removes anything
  // left there.
  Path ScratchPath() const;
  // Whether ScratchFiles may grow by `bytes`. Together they take at most half
  // of the disk space that is available to uploads.
  bool HasScratchRoom(uint64_t bytes) const;
  // Where a blob is or would be.
  Path PathOf(absl::string_view digest) const;

 private:
  class Writer;
  friend class ScratchFile;

  BlobStore(Path folder, const BlobLimits& limits)
      : folder_(std::move(folder)), limits_(limits) {}

  absl::StatusOr<std::string> ReadListing(const std::string& digest);
  // Returns the files, apart from those in `keep`, of the known complete trees
  // that were wanted after `since_ms`.
  absl::StatusOr<absl::flat_hash_set<std::string>> FilesWantedSince(
      const absl::flat_hash_set<std::string>& keep, int64_t since_ms);

  WholeTrees whole_;
  const Path folder_;
  const BlobLimits limits_;
  // Keeps Sweep from removing a blob that is marked as wanted between Sweep's
  // check of its age and the unlink.
  std::mutex sweep_mutex_;
  std::shared_mutex holds_;
  std::atomic<uint64_t> scratch_bytes_ = 0;
  // Guarded by `sweep_mutex_`.
  std::vector<Spared::weak_type> spared_;
};

}  // namespace samerig::store
