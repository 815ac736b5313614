#include "coordinator/service/store/blob_file.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/delta.h"
#include "common/files/older_version.h"
#include "common/files/tree.h"

namespace samerig::store {
namespace {

absl::Status NoSpaceError() {
  return absl::ResourceExhaustedError("the disk has no room for a delta");
}

}  // namespace

absl::Status CheckDigest(absl::string_view digest) {
  if (IsDigest(digest)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(digest), " is not a digest: a SHA-256 in lower-case hex"));
}

absl::Status CheckContent(Hasher& hasher, const std::string& digest) {
  const std::string found = hasher.Finish();
  if (found == digest) return absl::OkStatus();
  return absl::DataLossError("its content has the digest " + found);
}

FrameFile::FrameFile(Fd file)
    : file_(std::move(file)), size_(lseek(file_.get(), 0, SEEK_END)) {}

absl::Status FrameFile::ReadSome(const files::Decompressor::Sink& content,
                                 std::string* stored) {
  std::string bytes(std::min<size_t>(size_ - offset_, files::kChunkBytes), 0);
  const ssize_t size = pread(file_.get(), bytes.data(), bytes.size(), offset_);
  if (size < 0) return ErrnoError("cannot read a blob");
  absl::string_view rest(bytes.data(), size);
  RETURN_IF_ERROR(decompressor_.AddSome(rest, content));
  bytes.resize(size - rest.size());
  offset_ = size == 0 ? size_ : offset_ + std::ssize(bytes);
  if (ended() && !decompressor_.complete())
    return absl::DataLossError("it is cut short");
  if (stored != nullptr) *stored = std::move(bytes);
  return absl::OkStatus();
}

ScratchFile::~ScratchFile() {
  unlink(path_.c_str());
  store_.scratch_bytes_ -= size_;
}

absl::Status ScratchFile::Append(absl::string_view bytes) {
  if (!store_.HasScratchRoom(bytes.size())) return NoSpaceError();
  if (!file_.valid()) {
    ASSIGN_OR_RETURN(file_, OpenFile(path_, O_RDWR | O_CREAT | O_EXCL, 0600));
  }
  size_ += bytes.size();
  store_.scratch_bytes_ += bytes.size();
  return WriteAll(file_.get(), bytes);
}

absl::StatusOr<std::unique_ptr<UnpackedReference>> UnpackedReference::Open(
    BlobStore& store, const v1::Reference& reference) {
  RETURN_IF_ERROR(CheckDigest(reference.digest()));
  if (reference.size() > files::kMaxReferenceBytes ||
      !store.HasScratchRoom(reference.size())) {
    return NoSpaceError();
  }
  ASSIGN_OR_RETURN(Fd frame,
                   OpenFile(store.PathOf(reference.digest()), O_RDONLY));
  std::unique_ptr<UnpackedReference> unpacked(
      new UnpackedReference(store, std::move(frame), reference.size()));
  RETURN_IF_ERROR(unpacked->file_.Append(""));
  return unpacked;
}

absl::Status UnpackedReference::UnpackSome(
    const files::Decompressor::Sink& also) {
  const auto resized = [] {
    return absl::DataLossError("the reference has another size");
  };
  RETURN_IF_ERROR(frame_.ReadSome([&](absl::string_view bytes) {
    if (bytes.size() > size_ - unpacked()) return resized();
    hasher_.Add(bytes);
    if (also) RETURN_IF_ERROR(also(bytes));
    return file_.Append(bytes);
  }));
  if (!frame_.ended()) return absl::OkStatus();
  if (unpacked() != size_) return resized();
  proof_ = files::ProofOf(hasher_);
  return absl::OkStatus();
}

}  // namespace samerig::store
