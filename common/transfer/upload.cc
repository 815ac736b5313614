#include <absl/strings/str_cat.h>

#include <map>
#include <vector>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/files/compression.h"
#include "common/files/tree.h"
#include "common/rpc/connection.h"
#include "common/transfer/transfer.h"
#include "samerig/v1/files.grpc.pb.h"

namespace samerig::transfer {
namespace {

using Entry = v1::Tree::Entry;

constexpr int kDigestsAQuestion = 20'000;

absl::StatusOr<std::vector<std::string>> FindMissing(
    rpc::Connection& lab, const std::map<std::string, const Entry*>& blobs) {
  std::vector<std::string> missing;
  for (auto next = blobs.begin(); next != blobs.end();) {
    v1::FindMissingRequest request;
    for (; next != blobs.end() && request.digests_size() < kDigestsAQuestion;
         ++next)
      request.add_digests(next->first);
    ASSIGN_OR_RETURN(const auto reply,
                     lab.Call(&v1::FileService::Stub::FindMissing, request));
    for (const std::string& digest : reply.digests()) {
      if (blobs.contains(digest)) missing.push_back(digest);
    }
  }
  return missing;
}

// Writes blobs to one Upload stream. Aborted means that the stream has ended,
// and its own status says why.
class Uploader {
 public:
  Uploader(grpc::ClientWriter<v1::UploadRequest>& stream,
           std::function<void(size_t)> count)
      : stream_(stream), count_(std::move(count)) {}

  absl::Status SendFile(const Path& path, const std::string& digest) {
    const auto file = OpenFile(path, O_RDONLY);
    if (!file.ok()) return absl::InvalidArgumentError(file.status().message());
    Hasher hasher;
    for (bool last = false; !last;) {
      ASSIGN_OR_RETURN(const size_t size,
                       ReadUpTo(file->get(), buffer_.data(), buffer_.size()));
      const absl::string_view piece(buffer_.data(), size);
      last = size < buffer_.size();
      hasher.Add(piece);
      if (last && hasher.Finish() != digest) {
        return absl::InvalidArgumentError(
            absl::StrCat(Printable(path.native()),
                         " changed while it was being sent; let the build "
                         "finish, then submit again"));
      }
      RETURN_IF_ERROR(SendPiece(digest, piece, last));
      count_(size);
    }
    return absl::OkStatus();
  }

  absl::Status SendBytes(absl::string_view bytes, const std::string& digest) {
    for (; bytes.size() > files::kChunkBytes;
         bytes.remove_prefix(files::kChunkBytes)) {
      RETURN_IF_ERROR(
          SendPiece(digest, bytes.substr(0, files::kChunkBytes), false));
    }
    return SendPiece(digest, bytes, true);
  }

 private:
  absl::Status SendPiece(const std::string& digest, absl::string_view piece,
                         bool last) {
    v1::UploadRequest request;
    v1::Chunk& chunk = *request.mutable_chunk();
    chunk.set_digest(digest);
    chunk.set_data(compressor_.Add(piece, last));
    chunk.set_last(last);
    return stream_.Write(request)
               ? absl::OkStatus()
               : absl::AbortedError("the upload was cut short");
  }

  grpc::ClientWriter<v1::UploadRequest>& stream_;
  std::function<void(size_t)> count_;
  files::Compressor compressor_;
  std::string buffer_ = std::string(files::kChunkBytes, '\0');
};

}  // namespace

absl::StatusOr<Sent> UploadTree(
    rpc::Connection& lab, const files::LocalTree& local,
    const std::stop_token& stop,
    const std::function<void(const Sent&)>& progress) {
  // The tree itself has no entry.
  std::map<std::string, const Entry*> blobs = {{local.digest, nullptr}};
  for (const Entry& entry : local.tree.entries()) {
    if (entry.kind() == Entry::KIND_FILE) blobs.emplace(entry.digest(), &entry);
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> missing,
                   FindMissing(lab, blobs));
  Sent sent;
  if (missing.empty()) return sent;
  for (const std::string& digest : missing) {
    if (const Entry* entry = blobs[digest]) {
      ++sent.files;
      sent.bytes += entry->size();
    }
  }

  ASSIGN_OR_RETURN(const auto stub, lab.Stub<v1::FileService>());
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  v1::UploadResponse response;
  const auto stream = stub->Upload(&context, &response);
  Uploader uploader(*stream, [&](size_t bytes) {
    sent.bytes_done += bytes;
    if (progress) progress(sent);
  });
  absl::Status status;
  for (auto digest = missing.begin(); status.ok() && digest != missing.end();
       ++digest) {
    const Entry* entry = blobs[*digest];
    status = entry != nullptr
                 ? uploader.SendFile(local.root / entry->path(), *digest)
                 : uploader.SendBytes(local.tree.SerializeAsString(), *digest);
  }
  stream->WritesDone();
  const absl::Status answer = lab.Explain(stream->Finish());
  if (!status.ok() && (!absl::IsAborted(status) || answer.ok())) return status;
  RETURN_IF_ERROR(answer);
  return sent;
}

}  // namespace samerig::transfer
