// Where the coordinator listens, and what it tells others to dial.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "common/rpc/address.h"
#include "coordinator/service/server/options.h"

namespace samerig::server {

std::string HostName();

// Says why `address` cannot be listened on. This is checked here because gRPC
// gives no reason, takes over another process's Unix socket, and accepts
// binding only some of a name's addresses. AlreadyExists: something listens
// there.
absl::Status CheckFree(const rpc::Address& address);

// Returns the address that others dial to reach a listener: a wildcard becomes
// the host's name, and a socket's path becomes absolute.
rpc::Address Dialable(rpc::Address listening);

// The hosts that a browser might use, for the certificate.
std::vector<std::string> HostsOf(const Options& options);

}  // namespace samerig::server
