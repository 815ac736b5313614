// A token is the one line that a client or an agent needs to reach a lab.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::rpc {

// The name in the certificates that a coordinator issues to itself. Clients
// check this name and not the address, so that any route to the lab works.
inline constexpr char kServerName[] = "samerig-coordinator";

struct Token {
  // Each `HOST:PORT` or `unix:PATH`. At least one.
  std::vector<std::string> addresses;
  // The certificate of the lab's authority, in DER.
  std::string authority;
  std::string secret;
  // The name to expect in the certificate. It is not the default only where the
  // admin brought their own certificate.
  std::string server_name = kServerName;

  bool operator==(const Token&) const = default;
};

// One line, without its line feed, of letters, digits and `-_.` only:
// samerig1.ADDRESSES.SERVER_NAME.AUTHORITY.SECRET.CHECK
std::string FormatToken(const Token& token);

// Ignores white space, line breaks, a byte order mark and enclosing quotes.
// InvalidArgument: it is empty, cut, damaged or not a token. No message quotes
// any of `text`.
absl::StatusOr<Token> ParseToken(absl::string_view text);

// As ParseToken, with the path in each message. NotFound if it is absent.
absl::StatusOr<Token> ReadTokenFile(const Path& path);

}  // namespace samerig::rpc
