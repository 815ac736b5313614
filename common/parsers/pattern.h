// Users' regular expressions.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <re2/re2.h>

#include <memory>

namespace samerig::parsers {

inline re2::StringPiece Piece(absl::string_view text) {
  return {text.data(), text.size()};
}
inline absl::string_view View(re2::StringPiece text) {
  return {text.data(), text.size()};
}

// For names and labels, which are UTF-8.
absl::StatusOr<std::unique_ptr<RE2>> CompilePattern(absl::string_view pattern);

// For output, which is bytes: `.` matches any byte but a line feed, and `^`,
// `$` and `\n` work on lines that end in LF or CRLF.
absl::StatusOr<std::unique_ptr<RE2>> CompileOutputPattern(
    absl::string_view pattern);

}  // namespace samerig::parsers
