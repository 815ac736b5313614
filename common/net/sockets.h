// TCP sockets, for a server that accepts connections from anyone.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::net {

struct Listeners {
  // Non-blocking.
  std::vector<Fd> sockets;
  int port = 0;
};

// Listens on each address of `host` that this machine has, or with no `host` on
// all of its own. Port 0 is any free one. AlreadyExists: the port is taken.
absl::StatusOr<Listeners> Listen(const std::string& host, int port);

struct Peer {
  // Numeric, with no brackets or zone. An IPv4 address is never in IPv6's form.
  std::string host;
  int port = 0;

  // `HOST:PORT` or `[HOST]:PORT`.
  std::string ToString() const;
};

// Empty if the connection is already gone.
Peer PeerOf(int socket);

// How many files this process may have open.
size_t FileLimit();

}  // namespace samerig::net
