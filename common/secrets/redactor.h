// Takes secrets' values out of what a job prints.
#pragma once

#include <absl/strings/string_view.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace samerig::secrets {

// Whether a value is distinctive enough to remove without mangling ordinary
// output: it has 8 bytes or more, or at least 6 and is neither a word nor a
// number.
bool IsRemovable(absl::string_view value);

// Finds each removable value as it is, line by line, and in the forms that
// tools print it in. Thread-safe.
class Redactor {
 public:
  class Finder;
  class Stream;

  Redactor() = default;
  explicit Redactor(std::span<const std::string> values);

  bool empty() const { return forms_.empty(); }

  // Returns `text` with `***` in place of each secret.
  std::string Redact(absl::string_view text) const;
  // For a text that was cut from a longer one, so that it may start or end
  // inside a secret.
  std::string RedactExcerpt(absl::string_view text) const;
  // For a message, which may hold quotations that were cut short.
  std::string RedactMessage(absl::string_view text) const;

 private:
  struct Span {
    size_t start;
    size_t end;
  };

  // The spans of the secrets in `text`, merged with `more`. They are sorted,
  // and do not overlap.
  std::vector<Span> Find(absl::string_view text, std::vector<Span> more) const;
  // How many of the last bytes could be the start of a secret.
  size_t PartialSecretAtEnd(absl::string_view text) const;
  // How many of the first bytes could be the end of a secret.
  size_t PartialSecretAtStart(absl::string_view text) const;
  void MaskEnds(std::string& text, size_t least_bytes) const;

  std::vector<std::string> forms_;
};

// Looks for secrets in bytes that come in pieces, however they are split. The
// Redactor must outlive it.
class Redactor::Finder {
 public:
  explicit Finder(const Redactor& redactor) : redactor_(redactor) {}

  // Whether a secret ends in these bytes.
  bool Finds(absl::string_view bytes);

 private:
  const Redactor& redactor_;
  std::string held_;
};

// Redacts bytes that come in pieces, however they are split. It holds back only
// what could be the start of a secret. The Redactor must outlive it.
class Redactor::Stream {
 public:
  // With `keep_size` each byte of a secret becomes a `*`, which leaves the
  // offsets of a binary file as they were.
  explicit Stream(const Redactor& redactor, bool keep_size = false)
      : redactor_(redactor), keep_size_(keep_size) {}

  // Returns the redacted bytes that are ready. They are valid until the next
  // call, and no longer than `bytes` is.
  absl::string_view Add(absl::string_view bytes);
  // Returns what was held back. The start of a secret is masked too, as the
  // writer may have been killed halfway through it.
  absl::string_view Finish();

 private:
  absl::string_view Release(size_t size, std::vector<Span> spans);

  const Redactor& redactor_;
  const bool keep_size_;
  std::string held_;
  // How many bytes of `held_` belong to a secret that was masked already.
  size_t masked_ = 0;
  std::string released_;
};

}  // namespace samerig::secrets
