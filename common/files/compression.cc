#include "common/files/compression.h"

#include <absl/strings/str_cat.h>
#include <zstd.h>

#include "common/base/status.h"

namespace samerig::files {
namespace {
// Limits the window that a frame can make the decompressor allocate to 16 MiB.
constexpr int kMaxWindowLog = 24;
constexpr size_t kSomeBytes = 4 << 20;
}  // namespace

Compressor::Compressor(int level) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
}

std::string Compressor::Add(absl::string_view bytes, bool last) {
  ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
  std::string frame;
  size_t pending = 0;
  do {
    const size_t filled = frame.size();
    frame.resize(filled + ZSTD_compressBound(in.size - in.pos) + pending);
    ZSTD_outBuffer out = {frame.data(), frame.size(), filled};
    pending = ZSTD_compressStream2(context_.get(), &out, &in,
                                   last ? ZSTD_e_end : ZSTD_e_continue);
    SAMERIG_CHECK(ZSTD_isError(pending) == 0);
    frame.resize(out.pos);
  } while (in.pos < in.size || (last && pending != 0));
  return frame;
}

Decompressor::Decompressor()
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx),
      buffer_(ZSTD_DStreamOutSize(), '\0') {
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
}

absl::Status Decompressor::Add(absl::string_view bytes, const Sink& sink) {
  while (!bytes.empty()) RETURN_IF_ERROR(AddSome(bytes, sink));
  return absl::OkStatus();
}

absl::Status Decompressor::AddSome(absl::string_view& bytes, const Sink& sink) {
  ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
  size_t given = 0;
  bool more_inside = false;
  while (in.pos < in.size || more_inside) {
    ZSTD_outBuffer out = {buffer_.data(), buffer_.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) {
      return absl::DataLossError(
          absl::StrCat("cannot decompress: ", ZSTD_getErrorName(wanted)));
    }
    complete_ = wanted == 0;
    more_inside = !complete_ && out.pos == out.size;
    if (out.pos > 0) RETURN_IF_ERROR(sink({buffer_.data(), out.pos}));
    given += out.pos;
    if (given >= kSomeBytes) in.size = in.pos;
  }
  bytes.remove_prefix(in.pos);
  return absl::OkStatus();
}

}  // namespace samerig::files
