// A file as its differences from another, the reference: see v1::Chunk. Both
// ends work a piece at a time and read the reference from disk, so memory stays
// flat however large the files are.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/base/digest.h"
#include "samerig/v1/files.pb.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace samerig::files {

// Finds where each piece of a file lies in the reference, wherever it has moved
// to, and compresses it against just those parts.
class DeltaEncoder {
 public:
  // Small enough that a piece, its spans and zstd's tables fit a core's cache.
  static constexpr size_t kPieceBytes = 256 << 10;

  // `reference` must stay open.
  DeltaEncoder(int reference, uint64_t reference_size);

  // Give it all of the reference, in order, before the first piece.
  void Index(absl::string_view bytes);

  // The `data` and `spans` for the file's next piece, of at most kPieceBytes.
  // DataLoss: the reference has become shorter.
  absl::StatusOr<v1::Chunk> Encode(absl::string_view piece);

 private:
  // From offset `at` on, the piece resembles the reference at `at + shift`.
  struct Match {
    int64_t at;
    int64_t shift;
  };

  std::vector<Match> FindMatches(absl::string_view piece);
  void AddSpans(const std::vector<Match>& matches, int64_t piece_size,
                v1::Chunk& chunk) const;
  std::string Compress(absl::string_view piece);

  const int reference_;
  const int64_t reference_size_;
  // An anchor is a position picked by the hash of the bytes before it, so that
  // equal content has the same anchors. One position in 2^anchor_bits_ is one.
  const int anchor_bits_;
  // A hash table of the reference's anchors. Each slot packs the high bits of
  // the hash with the anchor's offset.
  std::vector<uint64_t> anchors_;
  uint64_t indexed_ = 0;
  // Where the next piece would be in the reference, if nothing moved.
  int64_t expected_ = 0;
  std::string prefix_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

// Rebuilds a file's pieces from the chunks that DeltaEncoder made.
class Patcher {
 public:
  Patcher();

  // Returns the piece that `chunk` encodes, which is valid until the next call.
  // DataLoss: the chunk exceeds v1::Chunk's limits, or does not fit
  // `reference`.
  absl::StatusOr<absl::string_view> Apply(int reference,
                                          const v1::Chunk& chunk);

 private:
  std::string prefix_;
  std::string piece_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
};

// Returns v1::Reference's `proof`, which shows that the caller has the blob and
// not just its digest. `hasher` must have been given the whole blob.
inline std::string ProofOf(Hasher& hasher) {
  hasher.Add("held");
  return hasher.Finish();
}

}  // namespace samerig::files
