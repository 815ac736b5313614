#include "common/files/delta.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "common/base/file.h"
#include "common/base/status.h"

namespace samerig::files {
namespace {

// v1::Chunk's limits.
constexpr size_t kMaxPieceBytes = 1 << 20;
constexpr size_t kMaxPrefixBytes = 4 << 20;
constexpr int kMaxSpans = 1024;

// An anchor's hash covers this many bytes. A longer run would rarely be found
// again in relinked code, where an address has changed every few instructions.
constexpr size_t kAnchorBytes = 32;
constexpr size_t kMinAnchorGap = 256;
static_assert(DeltaEncoder::kPieceBytes / (kMinAnchorGap + kAnchorBytes) <
              kMaxSpans);
// With a larger reference the anchors lie further apart, so that the index
// stays within 8 MiB.
constexpr int kMinAnchorBits = 9;
constexpr int kMaxSlotBits = 20;
constexpr uint64_t kOffsetMask = (uint64_t{1} << 44) - 1;

constexpr uint64_t Mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

constexpr std::array<uint64_t, 256> kGear = [] {
  std::array<uint64_t, 256> gear = {};
  for (size_t i = 0; i < gear.size(); ++i) gear[i] = Mix(i + 1);
  return gear;
}();

// Calls `found` with the end and the hash of each anchor in `bytes`.
template <typename Found>
void ForEachAnchor(absl::string_view bytes, int bits, const Found& found) {
  const uint64_t limit = uint64_t{1} << (64 - bits);
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  const uint64_t* gear = kGear.data();
  const size_t size = bytes.size();
  uint64_t hash = 0;
  for (size_t at = 0, whole_at = kAnchorBytes; at < size;) {
    // After kAnchorBytes such steps a byte has left the hash.
    hash = (hash << 2) + gear[data[at++]];
    if (hash >= limit || at < whole_at) continue;
    found(at, Mix(hash));
    at += kMinAnchorGap;
    whole_at = at + kAnchorBytes;
  }
}

absl::Status ReadSpans(int reference, const v1::Chunk& chunk,
                       std::string& prefix) {
  size_t total = 0;
  for (const v1::Span& span : chunk.spans()) {
    if (span.size() > kMaxPrefixBytes - total || chunk.spans_size() > kMaxSpans)
      return absl::DataLossError("a delta asks for too much of its reference");
    total += span.size();
  }
  prefix.resize(total);
  char* next = prefix.data();
  for (const v1::Span& span : chunk.spans()) {
    if (pread(reference, next, span.size(),
              static_cast<off_t>(span.offset())) !=
        static_cast<ssize_t>(span.size())) {
      return absl::DataLossError("a delta does not fit its reference");
    }
    next += span.size();
  }
  return absl::OkStatus();
}

void AddSpan(int64_t start, int64_t end, v1::Chunk& chunk) {
  v1::Span& span = *chunk.add_spans();
  span.set_offset(start);
  span.set_size(end - start);
}

int WidthOf(uint64_t size) { return static_cast<int>(std::bit_width(size)); }

}  // namespace

DeltaEncoder::DeltaEncoder(int reference, uint64_t reference_size)
    : reference_(reference),
      reference_size_(static_cast<int64_t>(reference_size)),
      anchor_bits_(
          std::max(kMinAnchorBits, WidthOf(reference_size) + 1 - kMaxSlotBits)),
      anchors_(
          size_t{1} << std::max(0, WidthOf(reference_size) + 1 - anchor_bits_)),
      context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  // The window must reach from the piece's end to the start of its spans.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog,
                         WidthOf(3 * kPieceBytes));
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_hashLog, 17);
}

void DeltaEncoder::Index(absl::string_view bytes) {
  ForEachAnchor(bytes, anchor_bits_, [&](size_t end, uint64_t hash) {
    anchors_[hash & (anchors_.size() - 1)] =
        (hash & ~kOffsetMask) | ((indexed_ + end) & kOffsetMask);
  });
  indexed_ += bytes.size();
}

absl::StatusOr<v1::Chunk> DeltaEncoder::Encode(absl::string_view piece) {
  v1::Chunk chunk;
  if (piece.empty()) return chunk;
  const int64_t size = std::ssize(piece);
  if (expected_ >= 0 && expected_ + size <= reference_size_) {
    AddSpan(expected_, expected_ + size, chunk);
    RETURN_IF_ERROR(ReadSpans(reference_, chunk, prefix_));
  }
  if (chunk.spans().empty() || prefix_ != piece) {
    chunk.clear_spans();
    AddSpans(FindMatches(piece), size, chunk);
    RETURN_IF_ERROR(ReadSpans(reference_, chunk, prefix_));
    chunk.set_data(Compress(piece));
  }
  expected_ += size;
  return chunk;
}

std::vector<DeltaEncoder::Match> DeltaEncoder::FindMatches(
    absl::string_view piece) {
  std::vector<Match> matches = {{0, expected_}};
  ForEachAnchor(piece, anchor_bits_, [&](size_t end, uint64_t hash) {
    const uint64_t anchor = anchors_[hash & (anchors_.size() - 1)];
    if (((anchor ^ hash) & ~kOffsetMask) != 0) return;
    const auto at = static_cast<int64_t>(end);
    const int64_t shift = static_cast<int64_t>(anchor & kOffsetMask) - at;
    // Trust a shift only when two matches in a row agree, since a single match
    // may be of bytes that occur all over the reference.
    if (shift == matches.back().shift) expected_ = shift;
    matches.push_back({at, shift});
  });
  return matches;
}

// Each match is assumed to extend from the previous match to the next. So the
// spans total at most twice the piece, and merge into one if nothing has moved.
void DeltaEncoder::AddSpans(const std::vector<Match>& matches,
                            int64_t piece_size, v1::Chunk& chunk) const {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (size_t i = 0; i < matches.size(); ++i) {
    const auto in_reference = [&](int64_t at) {
      return std::clamp<int64_t>(at + matches[i].shift, 0, reference_size_);
    };
    ranges.emplace_back(
        in_reference(i > 0 ? matches[i - 1].at : 0),
        in_reference(i + 1 < matches.size() ? matches[i + 1].at : piece_size));
  }
  std::ranges::sort(ranges);
  for (auto next = ranges.begin(); next != ranges.end();) {
    auto [start, end] = *next;
    for (; next != ranges.end() && next->first <= end; ++next)
      end = std::max(end, next->second);
    if (end > start) AddSpan(start, end, chunk);
  }
}

std::string DeltaEncoder::Compress(absl::string_view piece) {
  std::string frame(ZSTD_compressBound(piece.size()), '\0');
  ZSTD_CCtx_refPrefix(context_.get(), prefix_.data(), prefix_.size());
  const size_t size = ZSTD_compress2(context_.get(), frame.data(), frame.size(),
                                     piece.data(), piece.size());
  SAMERIG_CHECK(ZSTD_isError(size) == 0);
  return frame.substr(0, size);
}

Patcher::Patcher() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

absl::StatusOr<absl::string_view> Patcher::Apply(int reference,
                                                 const v1::Chunk& chunk) {
  RETURN_IF_ERROR(ReadSpans(reference, chunk, prefix_));
  const std::string& frame = chunk.data();
  if (frame.empty() && prefix_.size() <= kMaxPieceBytes) return prefix_;
  if (frame.empty())
    return absl::DataLossError("a delta gives too much at once");
  piece_.resize(kMaxPieceBytes);
  ZSTD_DCtx_refPrefix(context_.get(), prefix_.data(), prefix_.size());
  const size_t size = ZSTD_decompressDCtx(
      context_.get(), piece_.data(), piece_.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) {
    return absl::DataLossError(
        absl::StrCat("cannot apply a delta: ", ZSTD_getErrorName(size)));
  }
  return absl::string_view(piece_.data(), size);
}

}  // namespace samerig::files
