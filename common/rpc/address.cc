#include "common/rpc/address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <sys/un.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::rpc {
namespace {

absl::Status Invalid(absl::string_view text, absl::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("the address ", Quote(text), " ", cause,
                   "; write HOST:PORT, as in lab.example.com:7400"));
}

bool IsHost(absl::string_view host, bool bracketed) {
  return std::ranges::all_of(host, [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' ||
           (bracketed && c == ':');
  });
}

}  // namespace

std::string Address::ToString() const {
  if (!socket.empty()) return "unix:" + socket;
  if (absl::StrContains(host, ':')) return absl::StrCat("[", host, "]:", port);
  return absl::StrCat(host, ":", port);
}

bool Address::IsWildcard() const {
  return socket.empty() && (host.empty() || host == "0.0.0.0" || host == "::");
}

bool Address::IsLocal() const {
  const bool numeric = host.find_first_not_of("0123456789.") == host.npos;
  return !socket.empty() || host == "localhost" || host == "::1" ||
         (numeric && absl::StartsWith(host, "127."));
}

absl::StatusOr<Address> ParseListenAddress(absl::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  if (absl::ConsumePrefix(&rest, "unix:")) {
    constexpr size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
    if (rest.empty() || rest.size() > kLongest) {
      return absl::InvalidArgumentError(
          absl::StrCat("the socket's path ", Quote(rest), " has ", rest.size(),
                       " bytes, and must have 1 to ", kLongest));
    }
    return Address{.socket = std::string(rest)};
  }
  if (absl::StrContains(rest, "://")) return Invalid(text, "is a URL");
  const size_t colon = rest.rfind(':');
  if (colon == rest.npos) return Invalid(text, "has no port");
  Address address;
  if (!absl::SimpleAtoi(rest.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > 65535) {
    return Invalid(text, "has no port from 0 to 65535");
  }
  absl::string_view host = rest.substr(0, colon);
  const bool bracketed =
      absl::StartsWith(host, "[") && absl::EndsWith(host, "]");
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!IsHost(host, bracketed)) return Invalid(text, "has no valid host");
  address.host = std::string(host);
  return address;
}

absl::StatusOr<Address> ParseAddress(absl::string_view text) {
  ASSIGN_OR_RETURN(Address address, ParseListenAddress(text));
  if (!address.socket.empty()) return address;
  if (address.host.empty()) return Invalid(text, "has no host");
  if (address.port == 0) return Invalid(text, "has port 0");
  return address;
}

}  // namespace samerig::rpc
