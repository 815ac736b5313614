#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <set>
#include <vector>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/files/compression.h"
#include "common/files/delta.h"
#include "common/files/tree.h"
#include "common/rpc/connection.h"
#include "common/transfer/read_through.h"
#include "common/transfer/transfer.h"
#include "samerig/v1/files.grpc.pb.h"

namespace samerig::transfer {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestsPerRequest = files::kMaxDeltasACall;

// Where the blobs of a download go. `write` gets a blob's bytes as they come,
// and then `arrived` is called if they have proved right, or else `discard`.
struct Destination {
  files::Decompressor::Sink write;
  Arrived arrived;
  std::function<void()> discard;
};

// Checks each blob of a Download stream against its digest.
class Receiver {
 public:
  Receiver(std::span<const std::string> digests,
           const files::OlderVersions& older, const Destination& to)
      : awaited_(digests.begin(), digests.end()), older_(older), to_(to) {}

  absl::Status Take(const v1::Chunk& chunk) {
    const bool is_delta =
        chunk.has_reference() && older_.contains(chunk.digest());
    RETURN_IF_ERROR(
        is_delta ? Patch(chunk)
                 : decompressor_.Add(chunk.data(),
                                     std::bind_front(&Receiver::Write, this)));
    if (!chunk.last()) return absl::OkStatus();
    const bool right =
        std::exchange(hasher_, Hasher()).Finish() == chunk.digest();
    reference_ = Fd();
    patch_failed_ = false;
    if (awaited_.erase(chunk.digest()) == 0 || !(right || is_delta)) {
      return absl::DataLossError(
          absl::StrCat("the coordinator's copy of ", Printable(chunk.digest()),
                       " is damaged; submit the build again"));
    }
    if (right) return to_.arrived(chunk.digest());
    to_.discard();
    unpatched_.push_back(chunk.digest());
    return absl::OkStatus();
  }

  bool done() const { return awaited_.empty(); }
  const std::vector<std::string>& unpatched() const { return unpatched_; }

 private:
  absl::Status Write(absl::string_view bytes) {
    hasher_.Add(bytes);
    return to_.write(bytes);
  }

  // A delta that does not apply is no error here. The blob then fails its
  // digest check, and is downloaded again in full.
  absl::Status Patch(const v1::Chunk& chunk) {
    if (patch_failed_) return absl::OkStatus();
    if (!reference_.valid()) {
      reference_ =
          OpenFile(older_.at(chunk.digest()).file, O_RDONLY).value_or(Fd());
    }
    const auto piece = patcher_.Apply(reference_.get(), chunk);
    patch_failed_ = !piece.ok();
    return piece.ok() ? Write(*piece) : absl::OkStatus();
  }

  std::set<std::string> awaited_;
  const files::OlderVersions& older_;
  const Destination& to_;
  files::Decompressor decompressor_;
  files::Patcher patcher_;
  Fd reference_;
  bool patch_failed_ = false;
  Hasher hasher_;
  std::vector<std::string> unpatched_;
};

// Hashes the local file to prove that we have it. If the file is damaged, the
// coordinator rejects the proof.
absl::StatusOr<v1::Reference> Prove(const files::OlderVersion& older,
                                    const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(older.file, O_RDONLY));
  Hasher hasher;
  v1::Reference reference;
  reference.set_digest(older.digest);
  RETURN_IF_ERROR(ReadThrough(file.get(), stop, [&](absl::string_view bytes) {
    hasher.Add(bytes);
    reference.set_size(reference.size() + bytes.size());
  }));
  reference.set_proof(files::ProofOf(hasher));
  return reference;
}

// Returns the blobs whose deltas did not apply.
absl::StatusOr<std::vector<std::string>> Download(
    rpc::Connection& lab, const std::string& tree,
    std::span<const std::string> digests, const files::OlderVersions& older,
    const Destination& to, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto stub, lab.Stub<v1::FileService>());
  v1::DownloadRequest request;
  request.set_tree(tree);
  for (const std::string& digest : digests) {
    request.add_digests(digest);
    const auto version = older.find(digest);
    if (version == older.end()) continue;
    if (auto reference = Prove(version->second, stop); reference.ok())
      (*request.mutable_references())[digest] = *std::move(reference);
  }
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  const auto stream = stub->Download(&context, request);
  Receiver receiver(digests, older, to);
  absl::Status status;
  for (v1::DownloadResponse response; stream->Read(&response);) {
    if (status.ok()) status = receiver.Take(response.chunk());
    if (!status.ok()) context.TryCancel();
  }
  status.Update(lab.Explain(stream->Finish()));
  RETURN_IF_ERROR(status);
  if (!receiver.done())
    return absl::DataLossError("the coordinator did not send every file");
  return receiver.unpatched();
}

absl::Status CopyOut(const Path& blob, const v1::Tree::Entry& entry,
                     const Path& to) {
  std::error_code error;
  fs::remove(to, error);
  fs::copy_file(blob, to, error);
  if (!error && entry.executable())
    fs::permissions(to, static_cast<fs::perms>(0755), error);
  return absl::ErrnoToStatus(
      error.value(), absl::StrCat("cannot write ", Printable(to.native())));
}

}  // namespace

absl::StatusOr<std::string> DownloadBytes(rpc::Connection& lab,
                                          const std::string& tree,
                                          const std::string& digest,
                                          const std::stop_token& stop) {
  std::string bytes;
  const auto append = [&](absl::string_view piece) {
    absl::StrAppend(&bytes, piece);
    return bytes.size() <= files::kMaxTreeBytes
               ? absl::OkStatus()
               : absl::InvalidArgumentError(
                     digest == tree ? "the list of files is too long"
                                    : "the file is too large");
  };
  const Destination to = {
      .write = append,
      .arrived = [](const std::string&) { return absl::OkStatus(); },
      .discard = [&] { bytes.clear(); }};
  RETURN_IF_ERROR(Download(lab, tree, {&digest, 1}, {}, to, stop).status());
  return bytes;
}

absl::StatusOr<v1::Tree> DownloadListing(rpc::Connection& lab,
                                         const std::string& tree,
                                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   DownloadBytes(lab, tree, tree, stop));
  return files::ParseTree(bytes);
}

absl::Status DownloadBlobs(rpc::Connection& lab, const std::string& tree,
                           std::span<const std::string> digests,
                           const Path& scratch, const Arrived& arrived,
                           const std::stop_token& stop,
                           const files::OlderVersions& older) {
  const absl::Cleanup tidy = [&] { RemoveAll(scratch).IgnoreError(); };
  Fd file;
  const auto write = [&](absl::string_view bytes) -> absl::Status {
    if (!file.valid()) {
      ASSIGN_OR_RETURN(file, OpenFile(scratch, O_WRONLY | O_CREAT | O_TRUNC));
    }
    return Annotate(WriteAll(file.get(), bytes), Printable(scratch.native()));
  };
  const auto finish = [&](const std::string& digest) -> absl::Status {
    // An empty blob has not made its file yet.
    RETURN_IF_ERROR(write(""));
    file = Fd();
    return arrived(digest);
  };
  const Destination to = {
      .write = write, .arrived = finish, .discard = [&] { file = Fd(); }};
  while (!digests.empty()) {
    const size_t count = std::min(digests.size(), kDigestsPerRequest);
    ASSIGN_OR_RETURN(
        const auto unpatched,
        Download(lab, tree, digests.first(count), older, to, stop));
    if (!unpatched.empty())
      RETURN_IF_ERROR(Download(lab, tree, unpatched, {}, to, stop).status());
    digests = digests.subspan(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Tree> DownloadTree(rpc::Connection& lab,
                                      const std::string& tree,
                                      const Path& folder) {
  ASSIGN_OR_RETURN(v1::Tree listing, DownloadListing(lab, tree));
  // A later download into the same folder would write through such a link.
  if (!files::LinksStayInside(listing)) {
    return absl::InvalidArgumentError(
        "the files hold a link that leads out of their folder");
  }
  std::set<std::string> digests;
  for (const auto& entry : listing.entries()) {
    if (entry.kind() == v1::Tree::Entry::KIND_FILE)
      digests.insert(entry.digest());
  }
  const Path blobs = folder / absl::StrCat(".download-", RandomHex(4));
  const absl::Cleanup tidy = [&] { RemoveAll(blobs).IgnoreError(); };
  RETURN_IF_ERROR(MakeFolders(blobs));
  const Path scratch = blobs / "part";
  RETURN_IF_ERROR(DownloadBlobs(
      lab, tree, std::vector(digests.begin(), digests.end()), scratch,
      [&](const std::string& digest) {
        return rename(scratch.c_str(), (blobs / digest).c_str()) == 0
                   ? absl::OkStatus()
                   : ErrnoError("cannot keep a download");
      }));
  RETURN_IF_ERROR(files::LayOutTree(
      listing, folder, [&](const v1::Tree::Entry& entry, const Path& to) {
        return CopyOut(blobs / entry.digest(), entry, to);
      }));
  return listing;
}

}  // namespace samerig::transfer
