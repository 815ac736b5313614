// The files of a BlobStore, for its readers, writers and deltas.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "common/base/digest.h"
#include "common/files/compression.h"
#include "coordinator/service/store/blob_store.h"

namespace samerig::store {

absl::Status CheckDigest(absl::string_view digest);
// DataLoss: the bytes given to `hasher` do not have this `digest`.
absl::Status CheckContent(Hasher& hasher, const std::string& digest);

// Reads a stored Zstandard frame in short steps, however large its content is.
class FrameFile {
 public:
  explicit FrameFile(Fd file);

  // Gives `content` the next few megabytes, and sets `stored`, if not null, to
  // the part of the file that held them. DataLoss: it is not a whole frame.
  absl::Status ReadSome(const files::Decompressor::Sink& content,
                        std::string* stored = nullptr);
  bool ended() const { return offset_ >= size_; }

 private:
  Fd file_;
  off_t size_;
  off_t offset_ = 0;
  files::Decompressor decompressor_;
};

// A temporary file on the blobs' disk, removed when this object is destroyed.
// One thread appends to it at a time, and any may read what has been appended.
class ScratchFile {
 public:
  explicit ScratchFile(BlobStore& store)
      : store_(store), path_(store.ScratchPath()) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  // ResourceExhausted: see BlobStore::HasScratchRoom.
  absl::Status Append(absl::string_view bytes);
  // Call after the last Append, so that a file which is kept for long holds no
  // descriptor.
  void Close() { file_ = Fd(); }

  const Path& path() const { return path_; }
  // Valid from the first Append until Close.
  int fd() const { return file_.get(); }
  uint64_t size() const { return size_; }

 private:
  BlobStore& store_;
  const Path path_;
  Fd file_;
  uint64_t size_ = 0;
};

// The older blob that a delta refers to, decompressed step by step into a
// scratch file so that any part can be read.
class UnpackedReference {
 public:
  // Any error means that the blob must be sent whole, not as a delta.
  static absl::StatusOr<std::unique_ptr<UnpackedReference>> Open(
      BlobStore& store, const v1::Reference& reference);

  // `also` gets the bytes too. DataLoss: it is damaged, or of another size.
  absl::Status UnpackSome(const files::Decompressor::Sink& also = nullptr);

  int fd() const { return file_.fd(); }
  uint64_t unpacked() const { return file_.size(); }
  bool whole() const { return !proof_.empty(); }
  // The reference's v1::Reference::proof. Empty until whole() is true.
  const std::string& proof() const { return proof_; }

 private:
  UnpackedReference(BlobStore& store, Fd frame, uint64_t size)
      : frame_(std::move(frame)), size_(size), file_(store) {}

  FrameFile frame_;
  const uint64_t size_;
  ScratchFile file_;
  Hasher hasher_;
  std::string proof_;
};

}  // namespace samerig::store
