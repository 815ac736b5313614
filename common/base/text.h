// The project's string view is absl::string_view, which in the packaged Abseil
// is not std::string_view.
#pragma once

#include <absl/strings/string_view.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace samerig {

inline std::string_view Std(absl::string_view text) {
  return {text.data(), text.size()};
}

// Replaces each byte that is not UTF-8 with U+FFFD. A proto `string` that is
// not UTF-8 makes its whole message unreadable, so output goes through this.
std::string ValidUtf8(absl::string_view bytes);

// Makes text safe to print on a terminal. The result is valid UTF-8, and
// control characters and direction overrides become escapes such as \x1b. With
// `keep_lines`, line feeds and tabs stay.
std::string Printable(absl::string_view bytes, bool keep_lines = false);

// Printable, in double quotes, and cut after `max_bytes`: for error messages.
std::string Quote(absl::string_view bytes, size_t max_bytes = 200);

// The columns that valid UTF-8 takes on a terminal.
size_t DisplayWidth(absl::string_view text);

// For a POSIX shell. A plain word is left as it is.
std::string ShellQuote(absl::string_view word);
std::string ShellJoin(std::span<const std::string> words);

// "1 job", "3 jobs".
std::string Count(size_t count, absl::string_view noun);

// The known word that `typed` most likely meant, if any is close.
std::optional<std::string> Nearest(absl::string_view typed,
                                   std::span<const std::string> known);

// Escapes `text` so that glob(3) matches it literally, with or without braces.
std::string EscapeGlob(absl::string_view text);

}  // namespace samerig
