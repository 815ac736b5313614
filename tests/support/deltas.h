// Files, and deltas between them, for tests of the sender or the receiver.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "common/files/delta.h"
#include "tests/support/testing.h"

namespace samerig {

// Bytes that do not compress.
inline std::string Noise(size_t size, uint64_t seed) {
  std::mt19937_64 draw(seed);
  std::vector<uint64_t> words(size / 8 + 1);
  for (uint64_t& word : words) word = draw();
  return {reinterpret_cast<const char*>(words.data()), size};
}

// The chunks of a delta that turns `older` into `newer`.
inline std::vector<v1::Chunk> DeltaOf(const std::string& older,
                                      absl::string_view newer) {
  const TempFolder folder;
  const Fd file = *OpenFile(folder.Write("older", older), O_RDONLY);
  files::DeltaEncoder encoder(file.get(), older.size());
  encoder.Index(older);
  v1::Chunk names;
  names.set_digest(Digest(newer));
  names.mutable_reference()->set_digest(Digest(older));
  names.mutable_reference()->set_size(older.size());
  std::vector<v1::Chunk> chunks;
  do {
    const auto piece = newer.substr(0, files::DeltaEncoder::kPieceBytes);
    newer.remove_prefix(piece.size());
    chunks.emplace_back(*encoder.Encode(piece)).MergeFrom(names);
  } while (!newer.empty());
  chunks.back().set_last(true);
  return chunks;
}

inline absl::StatusOr<std::string> Patched(
    const std::string& older, const std::vector<v1::Chunk>& chunks) {
  const TempFolder folder;
  const Fd file = *OpenFile(folder.Write("older", older), O_RDONLY);
  files::Patcher patcher;
  std::string newer;
  for (const v1::Chunk& chunk : chunks) {
    ASSIGN_OR_RETURN(const auto piece, patcher.Apply(file.get(), chunk));
    newer.append(piece.data(), piece.size());
  }
  return newer;
}

inline size_t BytesOf(const std::vector<v1::Chunk>& chunks) {
  size_t bytes = 0;
  for (const v1::Chunk& chunk : chunks) bytes += chunk.ByteSizeLong();
  return bytes;
}

}  // namespace samerig
