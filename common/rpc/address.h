#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <string>

namespace samerig::rpc {

// `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`.
struct Address {
  // Without brackets.
  std::string host;
  int port = 0;
  // The path of a Unix socket. If it is set, `host` and `port` are unused.
  std::string socket;

  std::string ToString() const;
  // Whether it means every interface: `0.0.0.0`, `[::]` or no host at all.
  bool IsWildcard() const;
  // Whether only this machine can reach the address.
  bool IsLocal() const;
};

// Allows port 0 and an empty host, which only a listener can use.
absl::StatusOr<Address> ParseListenAddress(absl::string_view text);
// An address to dial.
absl::StatusOr<Address> ParseAddress(absl::string_view text);

}  // namespace samerig::rpc
