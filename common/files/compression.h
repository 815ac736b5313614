// Streaming Zstandard. Memory stays flat however large a blob is.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include <functional>
#include <memory>
#include <string>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace samerig::files {

class Compressor {
 public:
  explicit Compressor(int level = 3);
  // Returns the next part of the frame, which may be empty. `last` ends the
  // frame, and the next call starts another.
  std::string Add(absl::string_view bytes, bool last);

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

class Decompressor {
 public:
  using Sink = std::function<absl::Status(absl::string_view)>;

  Decompressor();
  // Gives `sink` what `bytes` hold, a piece at a time, and stops at its first
  // error. DataLoss: they are not Zstandard.
  absl::Status Add(absl::string_view bytes, const Sink& sink);
  // Like Add, but stops after about 4 MiB of output, and removes the input that
  // it used from `bytes`. One megabyte of input can expand to 30 GB.
  absl::Status AddSome(absl::string_view& bytes, const Sink& sink);
  // Whether the bytes so far end a frame. If so, another may follow.
  bool complete() const { return complete_; }

 private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string buffer_;
  bool complete_ = false;
};

}  // namespace samerig::files
