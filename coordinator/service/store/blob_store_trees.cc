// The blobs that are listings of folders.
#include <absl/strings/str_cat.h>

#include <future>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/compression.h"
#include "common/files/tree.h"
#include "common/files/tree_patch.h"
#include "coordinator/service/store/blob_store.h"

namespace samerig::store {
namespace {

// A listing is mostly digests, which compress no better at a higher level.
constexpr int kListingLevel = 1;

absl::Status AsAbsent(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsDataLoss(status)
             ? absl::FailedPreconditionError(status.message())
             : status;
}

absl::Status CheckFiles(BlobStore& store, const v1::Tree& tree,
                        const std::string& digest) {
  for (const v1::Tree::Entry& entry : tree.entries()) {
    if (entry.kind() != v1::Tree::Entry::KIND_FILE) continue;
    ASSIGN_OR_RETURN(const auto missing,
                     store.FindMissing({&entry.digest(), 1}));
    if (!missing.empty()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the coordinator lacks the file ", Quote(entry.path()), " of ",
          digest, "; submit the folder itself, to send it again"));
    }
  }
  return absl::OkStatus();
}

absl::Status Write(BlobWriter& writer, const std::string& digest,
                   absl::string_view bytes) {
  files::Compressor compressor(kListingLevel);
  v1::Chunk chunk;
  chunk.set_digest(digest);
  while (!chunk.last()) {
    const absl::string_view piece = bytes.substr(0, files::kChunkBytes);
    bytes.remove_prefix(piece.size());
    chunk.set_last(bytes.empty());
    chunk.set_data(compressor.Add(piece, chunk.last()));
    RETURN_IF_ERROR(writer.AddAndWait(chunk));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Tree> BlobStore::ReadTree(const std::string& digest) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadListing(digest));
  return files::ParseTree(bytes);
}

absl::Status BlobStore::VisitTree(const std::string& digest,
                                  const files::VisitEntry& visit) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadListing(digest));
  return files::VisitListing(bytes, visit);
}

absl::Status BlobStore::CheckTree(const std::string& digest) {
  const uint64_t losses = whole_.losses();
  ASSIGN_OR_RETURN(const auto missing, FindMissing({&digest, 1}));
  if (missing.empty() && whole_.Want(digest)) return absl::OkStatus();
  const absl::StatusOr<v1::Tree> tree = ReadTree(digest);
  RETURN_IF_ERROR(AsAbsent(tree.status()));
  RETURN_IF_ERROR(CheckFiles(*this, *tree, digest));
  if (tree->entries_size() >= files::kLargeTreeEntries)
    whole_.Add(digest, losses);
  return absl::OkStatus();
}

absl::Status BlobStore::PatchTree(const std::string& digest,
                                  const v1::TreePatch& patch) {
  const uint64_t losses = whole_.losses();
  RETURN_IF_ERROR(CheckTree(patch.base()));
  const absl::StatusOr<std::string> base = ReadListing(patch.base());
  RETURN_IF_ERROR(AsAbsent(base.status()));
  ASSIGN_OR_RETURN(const std::string listing, files::ApplyPatch(*base, patch));
  std::future<absl::Status> checked =
      std::async(std::launch::async, [&]() -> absl::Status {
        RETURN_IF_ERROR(files::VisitListing(listing, [](const auto&) {}));
        // An edit may have changed only part of an entry, so the new files are
        // found by comparing the listings.
        ASSIGN_OR_RETURN(
            const files::TreeChange change,
            files::CompareListings(*base, listing, files::kMaxTreeBytes));
        return CheckFiles(*this, change.added, digest);
      });
  const std::unique_ptr<BlobWriter> writer = NewWriter();
  RETURN_IF_ERROR(Write(*writer, digest, listing));
  RETURN_IF_ERROR(checked.get());
  RETURN_IF_ERROR(writer->Finish());
  whole_.Add(digest, losses);
  return absl::OkStatus();
}

absl::StatusOr<absl::flat_hash_set<std::string>> BlobStore::FilesWantedSince(
    const absl::flat_hash_set<std::string>& keep, int64_t since_ms) {
  absl::flat_hash_set<std::string> wanted;
  for (const std::string& digest : whole_.BeginSweep(keep, since_ms)) {
    const absl::StatusOr<v1::Tree> tree = ReadTree(digest);
    if (absl::IsFailedPrecondition(AsAbsent(tree.status()))) continue;
    RETURN_IF_ERROR(tree.status());
    for (const v1::Tree::Entry& entry : tree->entries()) {
      if (!keep.contains(entry.digest())) wanted.insert(entry.digest());
    }
  }
  return wanted;
}

}  // namespace samerig::store
