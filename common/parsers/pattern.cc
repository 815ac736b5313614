#include "common/parsers/pattern.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/base/text.h"

namespace samerig::parsers {
namespace {

absl::StatusOr<std::unique_ptr<RE2>> Compile(absl::string_view typed,
                                             absl::string_view pattern,
                                             RE2::Options::Encoding encoding) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_encoding(encoding);
  auto compiled = std::make_unique<RE2>(Piece(pattern), options);
  if (compiled->ok()) return compiled;
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(typed), " is not a valid regex (",
                   Printable(compiled->error().substr(0, 200)),
                   "); the syntax is RE2's, with (?P<name>...) and without "
                   "look-around or back-references"));
}

// The length of the escape, quotation, class or character that starts
// `pattern`.
size_t TokenLength(absl::string_view pattern) {
  const auto through = [&](absl::string_view end) {
    const size_t at = pattern.find(end, 2);
    return at == pattern.npos ? pattern.size() : at + end.size();
  };
  if (absl::StartsWith(pattern, "\\Q")) return through("\\E");
  if (pattern[0] == '\\') return std::min<size_t>(2, pattern.size());
  size_t end = 1;
  if (pattern[0] == '[') {
    end = absl::StartsWith(pattern, "[^") ? 2 : 1;
    for (bool first = true;
         end < pattern.size() && (first || pattern[end] != ']');
         first = false) {
      const size_t named = absl::StartsWith(pattern.substr(end), "[:")
                               ? pattern.find(":]", end)
                               : pattern.npos;
      end = named != pattern.npos ? named + 2
                                  : end + (pattern[end] == '\\' ? 2 : 1);
    }
    return std::min(end + 1, pattern.size());
  }
  while (end < pattern.size() && (pattern[end] & 0xC0) == 0x80) ++end;
  return end;
}

bool IsWide(char c) { return (c & 0x80) != 0; }

// A class such as [µu] holds characters of several bytes, each of which becomes
// an alternative.
std::string ClassOverBytes(absl::string_view token) {
  std::string narrow;
  std::string wide;
  for (const char c : token) {
    if ((c & 0xC0) == 0xC0) wide += '|';
    (IsWide(c) ? wide : narrow) += c;
  }
  if (wide.empty() || absl::StartsWith(token, "[^")) return std::string(token);
  return absl::StrCat("(?:", narrow == "[]" ? wide.substr(1) : narrow + wide,
                      ")");
}

}  // namespace

absl::StatusOr<std::unique_ptr<RE2>> CompilePattern(absl::string_view pattern) {
  return Compile(pattern, pattern, RE2::Options::EncodingUTF8);
}

absl::StatusOr<std::unique_ptr<RE2>> CompileOutputPattern(
    absl::string_view pattern) {
  std::string bytewise = "(?m)";
  for (absl::string_view rest = pattern; !rest.empty();) {
    const absl::string_view token = rest.substr(0, TokenLength(rest));
    rest.remove_prefix(token.size());
    if (token == "$" || token == "\\n" || token == "\n") {
      absl::StrAppend(&bytewise, "(?:\\r?", token, ")");
    } else if (token[0] == '[') {
      bytewise += ClassOverBytes(token);
    } else if (IsWide(token[0])) {
      absl::StrAppend(&bytewise, "(?:", token, ")");
    } else {
      absl::StrAppend(&bytewise, token);
    }
  }
  return Compile(pattern, bytewise, RE2::Options::EncodingLatin1);
}

}  // namespace samerig::parsers
