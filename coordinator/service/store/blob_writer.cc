#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/files/delta.h"
#include "common/files/older_version.h"
#include "coordinator/service/store/blob_file.h"
#include "coordinator/service/store/deltas.h"

namespace samerig::store {
namespace {

// How many finished blobs wait for a shared flush.
constexpr size_t kFlushGroup = 32;
// The compression level for a blob rebuilt from a delta. The sender waits for
// it, and this level takes half the usual time for a tenth more disk space.
constexpr int kPatchedLevel = 1;

// A blob that is coming as a delta.
struct Patching {
  v1::Reference named;
  std::unique_ptr<UnpackedReference> reference;
  // The chunks as they came, for agents that have the same reference.
  std::shared_ptr<Delta> copy;
  files::Patcher patcher;
  files::Compressor compressor{kPatchedLevel};
};

}  // namespace

absl::Status BlobWriter::AddAndWait(v1::Chunk chunk) {
  RETURN_IF_ERROR(Add(std::move(chunk)));
  while (busy()) RETURN_IF_ERROR(Continue());
  return absl::OkStatus();
}

class BlobStore::Writer : public BlobWriter {
 public:
  Writer(BlobStore& store, Deltas* deltas) : store_(store), deltas_(deltas) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() override {
    if (open_) unlink(open_->path.c_str());
    for (const Incoming& blob : finished_) unlink(blob.path.c_str());
  }

  absl::Status Add(v1::Chunk chunk) override {
    if (!open_) RETURN_IF_ERROR(Start(chunk));
    if (chunk.digest() != open_->digest ||
        chunk.has_reference() != open_->is_delta) {
      return CutShort();
    }
    chunk_ = std::move(chunk);
    unread_ = chunk_.data();
    busy_ = true;
    return Continue();
  }

  bool busy() const override { return busy_; }

  absl::Status Continue() override {
    absl::Status status = open_->is_delta ? ContinueDelta() : ContinueFrame();
    // Free the chunk, so that a stalled upload holds little memory.
    if (status.ok() && !busy_) chunk_ = v1::Chunk();
    if (!absl::IsDataLoss(status)) return status;
    return absl::InvalidArgumentError(absl::StrFormat(
        "the upload of %s is wrong: %s; if the file changed while it was sent, "
        "submit again",
        chunk_.digest(), status.message()));
  }

  absl::Status Finish() override {
    if (open_) return CutShort();
    RETURN_IF_ERROR(Flush());
    for (const std::string& folder : unsynced_) {
      RETURN_IF_ERROR(SyncFolder(folder));
    }
    return unsynced_.empty() ? absl::OkStatus() : SyncFolder(store_.folder_);
  }

  const std::vector<std::string>& unpatched() const override {
    return unpatched_;
  }
  uint64_t patched_bytes() const override { return patched_bytes_; }

 private:
  struct Incoming {
    std::string digest;
    Path path;
    bool is_delta = false;
    Fd file;
    Hasher hasher;
    uint64_t content_bytes = 0;
    uint64_t stored_bytes = 0;
  };

  absl::Status Start(const v1::Chunk& chunk) {
    RETURN_IF_ERROR(CheckDigest(chunk.digest()));
    open_ = std::make_unique<Incoming>();
    open_->digest = chunk.digest();
    open_->path = store_.ScratchPath();
    open_->is_delta = chunk.has_reference();
    ASSIGN_OR_RETURN(open_->file,
                     OpenFile(open_->path, O_WRONLY | O_CREAT | O_EXCL));
    if (!open_->is_delta || deltas_ == nullptr) return absl::OkStatus();
    auto reference = UnpackedReference::Open(store_, chunk.reference());
    if (!reference.ok()) return absl::OkStatus();
    patching_ = std::make_unique<Patching>();
    patching_->named = chunk.reference();
    patching_->reference = *std::move(reference);
    patching_->copy = std::make_shared<Delta>(store_);
    return absl::OkStatus();
  }

  absl::Status ContinueFrame() {
    RETURN_IF_ERROR(decompressor_.AddSome(
        unread_, std::bind_front(&Writer::CountContent, this)));
    busy_ = !unread_.empty();
    if (busy_) return absl::OkStatus();
    if (chunk_.last()) {
      if (!decompressor_.complete() ||
          open_->stored_bytes + chunk_.data().size() == 0)
        return absl::DataLossError("it is cut short");
      RETURN_IF_ERROR(CheckContent(open_->hasher, open_->digest));
    }
    RETURN_IF_ERROR(Store(chunk_.data()));
    return chunk_.last() ? EndBlob() : absl::OkStatus();
  }

  // A delta that cannot be applied is still read to its end, and then listed as
  // unpatched.
  absl::Status ContinueDelta() {
    if (patching_ && LacksReference()) {
      if (patching_->reference->UnpackSome().ok()) return absl::OkStatus();
      patching_.reset();
    }
    busy_ = false;
    if (patching_) {
      const absl::Status status = Patch();
      if (!status.ok() && !absl::IsDataLoss(status)) return status;
      if (!status.ok()) patching_.reset();
    }
    if (!chunk_.last()) return absl::OkStatus();
    if (!patching_) return SkipBlob();
    if (const std::shared_ptr<Delta>& copy = patching_->copy;
        copy && copy->bytes() < open_->stored_bytes) {
      copy->Begin(patching_->reference->proof());
      copy->End();
      deltas_->Keep(open_->digest, patching_->named, copy);
    }
    patching_.reset();
    return EndBlob();
  }

  // The reference is unpacked only as the chunks reach into it, which overlaps
  // that work with the sender's.
  bool LacksReference() const {
    const UnpackedReference& reference = *patching_->reference;
    return !reference.whole() &&
           (chunk_.last() ||
            std::ranges::any_of(chunk_.spans(), [&](const v1::Span& span) {
              return span.offset() + span.size() > reference.unpacked();
            }));
  }

  absl::Status Patch() {
    ASSIGN_OR_RETURN(
        const absl::string_view piece,
        patching_->patcher.Apply(patching_->reference->fd(), chunk_));
    RETURN_IF_ERROR(CountContent(piece));
    if (chunk_.last())
      RETURN_IF_ERROR(CheckContent(open_->hasher, open_->digest));
    if (patching_->copy && !patching_->copy->Append(chunk_).ok())
      patching_->copy.reset();
    const std::string stored = patching_->compressor.Add(piece, chunk_.last());
    patched_bytes_ += stored.size();
    return Store(stored);
  }

  absl::Status CountContent(absl::string_view bytes) {
    open_->hasher.Add(bytes);
    open_->content_bytes += bytes.size();
    const uint64_t limit = store_.limits_.max_blob_bytes;
    if (open_->content_bytes <= limit) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        absl::StrCat("a file is larger than the limit of ", FormatBytes(limit),
                     "; install it on the machines, and "
                     "name it with host:/PATH"));
  }

  absl::Status Store(absl::string_view bytes) {
    RETURN_IF_ERROR(CheckSpace(bytes.size()));
    RETURN_IF_ERROR(WriteAll(open_->file.get(), bytes));
    open_->stored_bytes += bytes.size();
    // Starts the disk's work now, so that Flush finds little left to wait for.
    sync_file_range(open_->file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return absl::OkStatus();
  }

  absl::Status CheckSpace(size_t bytes) const {
    std::error_code error;
    const uint64_t free =
        std::filesystem::space(store_.folder_, error).available;
    const uint64_t floor = store_.limits_.min_free_bytes;
    if (error || free >= floor + bytes) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the coordinator's disk is full: %s has %s free, and keeps %s for "
        "results; have an admin run `samerig gc` or add space",
        store_.folder_.string(), FormatBytes(free), FormatBytes(floor)));
  }

  absl::Status CutShort() const {
    return absl::InvalidArgumentError(absl::StrCat(
        "the upload of ", open_->digest, " ended before its last chunk"));
  }

  absl::Status SkipBlob() {
    if (unpatched_.size() >= files::kMaxDeltasACall) {
      return absl::ResourceExhaustedError(
          absl::StrCat("an upload may hold at most ", files::kMaxDeltasACall,
                       " deltas that cannot be applied; send the files whole"));
    }
    unpatched_.push_back(open_->digest);
    unlink(open_->path.c_str());
    open_.reset();
    return absl::OkStatus();
  }

  // Closes the blob's file at once, so that stalled uploads cannot use up the
  // descriptors.
  absl::Status EndBlob() {
    if (close(open_->file.Release()) != 0)
      return ErrnoError(open_->path.c_str());
    finished_.push_back(std::move(*open_));
    open_.reset();
    return finished_.size() >= kFlushGroup ? Flush() : absl::OkStatus();
  }

  // A blob gets its name only once its content is on disk.
  absl::Status Flush() {
    for (const Incoming& blob : finished_) {
      ASSIGN_OR_RETURN(const Fd file, OpenFile(blob.path, O_WRONLY));
      if (fdatasync(file.get()) != 0) return ErrnoError(blob.path.c_str());
    }
    for (const Incoming& blob : finished_) {
      const Path path = store_.PathOf(blob.digest);
      if (unsynced_.insert(path.parent_path().string()).second) {
        RETURN_IF_ERROR(MakeFolders(path.parent_path()));
      }
      const std::lock_guard lock(store_.sweep_mutex_);
      if (rename(blob.path.c_str(), path.c_str()) != 0) {
        return ErrnoError(path.c_str());
      }
    }
    finished_.clear();
    return absl::OkStatus();
  }

  BlobStore& store_;
  Deltas* const deltas_;

  // The blob that awaits more chunks, if any.
  std::unique_ptr<Incoming> open_;
  // Null unless the open blob is a delta that has applied cleanly so far.
  std::unique_ptr<Patching> patching_;
  files::Decompressor decompressor_;
  v1::Chunk chunk_;
  absl::string_view unread_;
  bool busy_ = false;

  std::vector<Incoming> finished_;
  absl::flat_hash_set<std::string> unsynced_;
  std::vector<std::string> unpatched_;
  uint64_t patched_bytes_ = 0;
};

std::unique_ptr<BlobWriter> BlobStore::NewWriter(Deltas* deltas) {
  return std::make_unique<Writer>(*this, deltas);
}

}  // namespace samerig::store
