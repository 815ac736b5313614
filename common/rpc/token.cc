#include "common/rpc/token.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/base/digest.h"
#include "common/base/status.h"

namespace samerig::rpc {
namespace {

constexpr char kPrefix[] = "samerig1.";
constexpr size_t kMaxFileBytes = 64 << 10;

// A checksum, which tells a truncated or mistyped token from one that the lab
// does not know.
std::string Checksum(absl::string_view body) {
  return Digest(body).substr(0, 8);
}

// Drops what editors, mail and shells add. Dropping NULs also reads the UTF-16
// that PowerShell's `>` writes.
std::string Clean(absl::string_view text) {
  for (const char* mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    absl::ConsumePrefix(&text, mark);
  }
  std::string line(text);
  std::erase_if(line, [](char c) {
    return absl::ascii_isspace(c) || c == '\0' || c == '"' || c == '\'';
  });
  return line;
}

absl::Status Damaged() {
  return absl::InvalidArgumentError(
      "the token is cut short or damaged; copy the whole line again, and "
      "nothing else");
}

}  // namespace

std::string FormatToken(const Token& token) {
  const std::string body = absl::StrCat(
      kPrefix, absl::WebSafeBase64Escape(absl::StrJoin(token.addresses, "\n")),
      ".", absl::WebSafeBase64Escape(token.server_name), ".",
      absl::WebSafeBase64Escape(token.authority), ".", token.secret);
  return absl::StrCat(body, ".", Checksum(body));
}

absl::StatusOr<Token> ParseToken(absl::string_view text) {
  const std::string line = Clean(text);
  if (line.empty()) {
    return absl::InvalidArgumentError(
        "the token is empty; an admin makes one with `samerig token create`");
  }
  if (!absl::StartsWith(line, kPrefix)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "this is not a token, which is one line that starts with `", kPrefix,
        "`; an admin makes one with `samerig token create`"));
  }
  const std::vector<std::string> parts = absl::StrSplit(line, '.');
  if (parts.size() != 6 ||
      parts[5] != Checksum(line.substr(0, line.rfind('.')))) {
    return Damaged();
  }
  Token token{.secret = parts[4]};
  std::string addresses;
  if (!absl::WebSafeBase64Unescape(parts[1], &addresses) ||
      !absl::WebSafeBase64Unescape(parts[2], &token.server_name) ||
      !absl::WebSafeBase64Unescape(parts[3], &token.authority) ||
      addresses.empty() || token.secret.empty()) {
    return Damaged();
  }
  token.addresses = absl::StrSplit(addresses, '\n');
  return token;
}

absl::StatusOr<Token> ReadTokenFile(const Path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  absl::StatusOr<Token> token = ParseToken(text);
  if (!token.ok()) return Annotate(token.status(), path.string());
  return token;
}

}  // namespace samerig::rpc
