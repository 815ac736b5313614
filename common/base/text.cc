#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <utf8proc.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace samerig {
namespace {

// Calls `visit(code_point, its_bytes)`, with U+FFFD for each invalid byte.
template <typename Visit>
void ForEachCodePoint(absl::string_view bytes, Visit visit) {
  while (!bytes.empty()) {
    int32_t code = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()),
                         static_cast<ssize_t>(bytes.size()), &code);
    if (size > 0) {
      visit(code, bytes.substr(0, size));
    } else {
      visit(0xFFFD, "\xEF\xBF\xBD");
    }
    bytes.remove_prefix(std::max<ssize_t>(size, 1));
  }
}

bool ReordersText(int32_t code) {
  return (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace =
          diagonal +
          (absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0
                                                                        : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string ValidUtf8(absl::string_view bytes) {
  std::string text;
  ForEachCodePoint(bytes, [&](int32_t, absl::string_view piece) {
    absl::StrAppend(&text, piece);
  });
  return text;
}

std::string Printable(absl::string_view bytes, bool keep_lines) {
  std::string text;
  ForEachCodePoint(bytes, [&](int32_t code, absl::string_view piece) {
    const bool kept = keep_lines && (code == '\n' || code == '\t');
    if (!kept && utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
      absl::StrAppendFormat(&text, "\\x%02x", code);
    } else if (ReordersText(code) || code == 0xFFFE || code == 0xFFFF) {
      absl::StrAppendFormat(&text, "\\u%04x", code);
    } else {
      absl::StrAppend(&text, piece);
    }
  });
  return text;
}

std::string Quote(absl::string_view bytes, size_t max_bytes) {
  return absl::StrCat("\"", Printable(bytes.substr(0, max_bytes)),
                      bytes.size() > max_bytes ? "...\"" : "\"");
}

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  ForEachCodePoint(text, [&](int32_t code, absl::string_view) {
    width += utf8proc_charwidth(code);
  });
  return width;
}

std::string ShellQuote(absl::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./=:,@%+", c);
  });
  if (plain) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string ShellJoin(std::span<const std::string> words) {
  return absl::StrJoin(words, " ",
                       [](std::string* out, const std::string& word) {
                         *out += ShellQuote(word);
                       });
}

std::string Count(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::optional<std::string> Nearest(absl::string_view typed,
                                   std::span<const std::string> known) {
  typed = typed.substr(0, 200);
  std::optional<std::string> nearest;
  size_t best = std::max<size_t>(2, typed.size() / 2) + 1;
  for (const std::string& word : known) {
    if (const size_t distance = EditDistance(typed, word); distance < best) {
      best = distance;
      nearest = word;
    }
  }
  return nearest;
}

std::string EscapeGlob(absl::string_view text) {
  return absl::StrReplaceAll(
      text,
      {{"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}, {"{", "\\{"}, {"\\", "\\\\"}});
}

}  // namespace samerig
