#include "coordinator/service/store/redacted_tree.h"

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/files/compression.h"

namespace samerig::store {
namespace {

using Sink = files::Decompressor::Sink;
// Gives a blob's content to the sink, each time that it is called.
using Content = std::function<absl::Status(const Sink&)>;

absl::Status ReadRedacted(BlobStore& blobs, const secrets::Redactor& redactor,
                          const std::string& digest, const Sink& sink) {
  ASSIGN_OR_RETURN(const auto reader, blobs.NewReader(digest));
  files::Decompressor decompressor;
  secrets::Redactor::Stream stream(redactor, /*keep_size=*/true);
  for (v1::Chunk chunk; !chunk.last();) {
    ASSIGN_OR_RETURN(chunk, reader->Next());
    RETURN_IF_ERROR(decompressor.Add(
        chunk.data(),
        [&](absl::string_view piece) { return sink(stream.Add(piece)); }));
  }
  return sink(stream.Finish());
}

// Stores `content` as a blob and returns its digest. Writes nothing if the
// digest equals `stored`.
absl::StatusOr<std::string> Put(BlobStore& blobs, const Content& content,
                                const std::string& stored) {
  Hasher hasher;
  RETURN_IF_ERROR(content([&](absl::string_view piece) {
    hasher.Add(piece);
    return absl::OkStatus();
  }));
  v1::Chunk chunk;
  chunk.set_digest(hasher.Finish());
  if (chunk.digest() == stored) return stored;
  const auto writer = blobs.NewWriter();
  files::Compressor compressor;
  const Sink write = [&](absl::string_view piece) {
    chunk.set_data(compressor.Add(piece, chunk.last()));
    return writer->AddAndWait(chunk);
  };
  RETURN_IF_ERROR(content(write));
  chunk.set_last(true);
  RETURN_IF_ERROR(write(""));
  RETURN_IF_ERROR(writer->Finish());
  return chunk.digest();
}

}  // namespace

absl::StatusOr<std::string> RedactTree(BlobStore& blobs,
                                       const secrets::Redactor& redactor,
                                       const std::string& digest) {
  ASSIGN_OR_RETURN(v1::Tree tree, blobs.ReadTree(digest));
  for (v1::Tree::Entry& entry : *tree.mutable_entries()) {
    if (entry.kind() != v1::Tree::Entry::KIND_FILE) continue;
    const std::string old = entry.digest();
    const Content redacted = [&](const Sink& sink) {
      return ReadRedacted(blobs, redactor, old, sink);
    };
    ASSIGN_OR_RETURN(*entry.mutable_digest(), Put(blobs, redacted, old));
  }
  return Put(
      blobs, [&](const Sink& sink) { return sink(tree.SerializeAsString()); },
      digest);
}

}  // namespace samerig::store
