// Cuts JSON, as programs and people really write it, into tokens. Its grammar
// is left to the library.
#pragma once

#include <absl/strings/string_view.h>

#include <string>

namespace samerig {

// Both may hold NaN and Infinity.
enum class JsonSource {
  // Its strings may hold stray backslashes and bytes that are not UTF-8.
  kToolOutput,
  // It may hold comments.
  kSavedFile,
};

// Whether `word` is NaN, Inf or Infinity, in any case and with either sign.
bool IsNotFinite(absl::string_view word);

class JsonTokens {
 public:
  JsonTokens(absl::string_view text, JsonSource source)
      : text_(text), source_(source) {}

  // The next token, as written in the text. Empty at the end, and at text that
  // cannot be JSON.
  absl::string_view Next();
  // How much of the text has been read.
  size_t offset() const { return at_; }
  // Whether Next() has met text that cannot be JSON.
  bool damaged() const { return damaged_; }
  bool ended() const { return at_ == text_.size(); }

  // Converts a token to strict JSON, in which a number that is not finite is a
  // string. The result is valid until the next call.
  absl::string_view Strict(absl::string_view token);

 private:
  void SkipSpace();
  bool SkipString();
  bool SkipWord();

  absl::string_view text_;
  JsonSource source_;
  size_t at_ = 0;
  bool damaged_ = false;
  std::string strict_;
};

}  // namespace samerig
