#include <absl/strings/str_cat.h>

#include <map>
#include <vector>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/files/compression.h"
#include "common/files/delta.h"
#include "common/files/tree.h"
#include "common/rpc/connection.h"
#include "common/transfer/large_tree.h"
#include "common/transfer/read_through.h"
#include "common/transfer/transfer.h"
#include "samerig/v1/files.grpc.pb.h"

namespace samerig::transfer {
namespace {

using Entry = v1::Tree::Entry;
// Keyed by digest. The blob of the listing itself has a null entry.
using Blobs = std::map<std::string, const Entry*>;

constexpr int kDigestsPerRequest = 20'000;

absl::StatusOr<Blobs> FindMissing(rpc::Connection& lab, const Blobs& blobs) {
  Blobs missing;
  for (auto next = blobs.begin(); next != blobs.end();) {
    v1::FindMissingRequest request;
    for (; next != blobs.end() && request.digests_size() < kDigestsPerRequest;
         ++next)
      request.add_digests(next->first);
    ASSIGN_OR_RETURN(const auto reply,
                     lab.Call(&v1::FileService::Stub::FindMissing, request));
    for (const std::string& digest : reply.digests()) {
      if (const auto blob = blobs.find(digest); blob != blobs.end())
        missing.insert(*blob);
    }
  }
  return missing;
}

bool SuitsDelta(const Entry& entry) {
  return entry.kind() == Entry::KIND_FILE &&
         entry.size() >= files::kMinDeltaBytes &&
         entry.size() <= files::kMaxReferenceBytes;
}

absl::StatusOr<files::OlderVersions> FindOlderVersions(
    rpc::Connection& lab, const Blobs& missing, SimilarBuilds similar_builds) {
  std::map<absl::string_view, const Entry*> by_path;
  for (const auto& [digest, entry] : missing) {
    if (entry != nullptr && SuitsDelta(*entry)) by_path[entry->path()] = entry;
  }
  files::OlderVersions older;
  for (const files::LocalTree* relative : similar_builds) {
    if (by_path.empty()) break;
    std::vector<const Entry*> twins;
    Blobs asked;
    for (const Entry& twin : relative->tree.entries()) {
      if (!SuitsDelta(twin) || !by_path.contains(twin.path())) continue;
      twins.push_back(&twin);
      asked.emplace(twin.digest(), &twin);
    }
    ASSIGN_OR_RETURN(const Blobs absent, FindMissing(lab, asked));
    for (const Entry* twin : twins) {
      if (absent.contains(twin->digest())) continue;
      older[by_path.extract(twin->path()).mapped()->digest()] = {
          twin->digest(), relative->root / twin->path()};
    }
  }
  return older;
}

// Writes blobs to one Upload stream. Aborted means that the stream has ended,
// and its own status says why.
class Uploader {
 public:
  Uploader(grpc::ClientWriter<v1::UploadRequest>& stream, std::stop_token stop,
           std::function<void(size_t)> count)
      : stream_(stream), stop_(std::move(stop)), count_(std::move(count)) {}

  absl::Status SendWhole(const Path& path, const std::string& digest) {
    return SendFile(path, digest, files::kChunkBytes,
                    std::bind_front(&Uploader::Compress, this));
  }

  // `older` is not verified here. The coordinator detects a delta that was made
  // from a changed file.
  absl::Status SendDelta(const Path& path, const std::string& digest,
                         const files::OlderVersion& older) {
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(older.file, error);
    const auto file = OpenFile(older.file, O_RDONLY | O_NONBLOCK);
    if (error || !file.ok()) return SendWhole(path, digest);
    files::DeltaEncoder encoder(file->get(), size);
    if (!ReadThrough(file->get(), stop_, [&](absl::string_view bytes) {
           encoder.Index(bytes);
         }).ok()) {
      return SendWhole(path, digest);
    }
    return SendFile(path, digest, files::DeltaEncoder::kPieceBytes,
                    [&](absl::string_view piece, bool) {
                      v1::Chunk chunk =
                          encoder.Encode(piece).value_or(v1::Chunk());
                      chunk.mutable_reference()->set_digest(older.digest);
                      chunk.mutable_reference()->set_size(size);
                      return chunk;
                    });
  }

  absl::Status SendBytes(absl::string_view bytes, const std::string& digest) {
    for (bool last = false; !last;) {
      const absl::string_view piece = bytes.substr(0, files::kChunkBytes);
      bytes.remove_prefix(piece.size());
      last = bytes.empty();
      RETURN_IF_ERROR(Send(Compress(piece, last), digest, last));
    }
    return absl::OkStatus();
  }

 private:
  using Pack = std::function<v1::Chunk(absl::string_view piece, bool last)>;

  absl::Status SendFile(const Path& path, const std::string& digest,
                        size_t piece_bytes, const Pack& pack) {
    const auto file = OpenFile(path, O_RDONLY);
    if (!file.ok()) return absl::InvalidArgumentError(file.status().message());
    Hasher hasher;
    for (bool last = false; !last;) {
      ASSIGN_OR_RETURN(const size_t size,
                       ReadUpTo(file->get(), buffer_.data(), piece_bytes));
      const absl::string_view piece(buffer_.data(), size);
      last = size < piece_bytes;
      hasher.Add(piece);
      if (last && hasher.Finish() != digest) {
        return absl::InvalidArgumentError(
            absl::StrCat(Printable(path.native()),
                         " changed while it was being sent; let the build "
                         "finish, then submit again"));
      }
      RETURN_IF_ERROR(Send(pack(piece, last), digest, last));
      count_(size);
    }
    return absl::OkStatus();
  }

  v1::Chunk Compress(absl::string_view piece, bool last) {
    v1::Chunk chunk;
    chunk.set_data(compressor_.Add(piece, last));
    return chunk;
  }

  absl::Status Send(v1::Chunk chunk, const std::string& digest, bool last) {
    chunk.set_digest(digest);
    chunk.set_last(last);
    v1::UploadRequest request;
    *request.mutable_chunk() = std::move(chunk);
    return stream_.Write(request)
               ? absl::OkStatus()
               : absl::AbortedError("the upload was cut short");
  }

  grpc::ClientWriter<v1::UploadRequest>& stream_;
  const std::stop_token stop_;
  std::function<void(size_t)> count_;
  files::Compressor compressor_;
  std::string buffer_ = std::string(files::kChunkBytes, '\0');
};

// One Upload call. It takes the blobs that it has stored out of `missing`, and
// the deltas that it has tried out of `older`.
absl::Status UploadSome(rpc::Connection& lab, const files::LocalTree& local,
                        Blobs& missing, files::OlderVersions& older,
                        const std::stop_token& stop,
                        const std::function<void(size_t)>& count) {
  ASSIGN_OR_RETURN(const auto stub, lab.Stub<v1::FileService>());
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  v1::UploadResponse response;
  const auto stream = stub->Upload(&context, &response);
  Uploader uploader(*stream, stop, count);
  absl::Status status;
  Blobs deltas;
  while (status.ok() && !missing.empty() &&
         deltas.size() < files::kMaxDeltasACall) {
    const auto [digest, entry] = *missing.begin();
    missing.erase(missing.begin());
    if (entry == nullptr) {
      status = uploader.SendBytes(local.tree.SerializeAsString(), digest);
    } else if (const auto version = older.extract(digest)) {
      deltas.emplace(digest, entry);
      status = uploader.SendDelta(local.root / entry->path(), digest,
                                  version.mapped());
    } else {
      status = uploader.SendWhole(local.root / entry->path(), digest);
    }
  }
  stream->WritesDone();
  const absl::Status answer = lab.Explain(stream->Finish());
  if (!status.ok() && (!absl::IsAborted(status) || answer.ok())) return status;
  RETURN_IF_ERROR(answer);
  for (const std::string& digest : response.unpatched())
    missing.insert(deltas.extract(digest));
  return absl::OkStatus();
}

absl::StatusOr<UploadTotals> UploadBlobs(rpc::Connection& lab,
                                         const files::LocalTree& local,
                                         const Blobs& blobs,
                                         const std::stop_token& stop,
                                         const Progress& progress,
                                         SimilarBuilds similar_builds) {
  ASSIGN_OR_RETURN(Blobs missing, FindMissing(lab, blobs));
  ASSIGN_OR_RETURN(files::OlderVersions older,
                   FindOlderVersions(lab, missing, similar_builds));
  UploadTotals sent;
  for (const auto& [digest, entry] : missing) {
    if (entry == nullptr) continue;
    ++sent.files;
    sent.bytes += entry->size();
  }
  const auto count = [&](size_t bytes) {
    // A file whose delta failed is read twice.
    sent.bytes_done = std::min(sent.bytes_done + bytes, sent.bytes);
    if (progress) progress(sent);
  };
  while (!missing.empty())
    RETURN_IF_ERROR(UploadSome(lab, local, missing, older, stop, count));
  return sent;
}

}  // namespace

absl::StatusOr<UploadTotals> UploadTree(rpc::Connection& lab,
                                        const files::LocalTree& local,
                                        const std::stop_token& stop,
                                        const Progress& progress,
                                        SimilarBuilds similar_builds) {
  UploadTotals sent;
  const auto send = [&](const v1::Tree& entries, Blobs blobs) -> absl::Status {
    for (const Entry& entry : entries.entries()) {
      if (entry.kind() == Entry::KIND_FILE)
        blobs.emplace(entry.digest(), &entry);
    }
    ASSIGN_OR_RETURN(
        sent, UploadBlobs(lab, local, blobs, stop, progress, similar_builds));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const bool whole,
                   SendChanges(lab, local, [&](const v1::Tree& changed) {
                     return send(changed, {});
                   }));
  if (whole) return sent;
  RETURN_IF_ERROR(send(local.tree, {{local.digest, nullptr}}));
  NoteSent(local);
  return sent;
}

}  // namespace samerig::transfer
