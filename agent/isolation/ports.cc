#include "agent/isolation/ports.h"

#include <absl/strings/str_cat.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string>

#include "common/base/ids.h"

namespace samerig::isolation {
namespace {

// These ports are below those that Linux gives to outgoing connections, and
// those that Kubernetes gives to services.
constexpr int kFirstPort = 20'000;
constexpr int kPorts = 10'000;
constexpr int kTries = 200;

template <typename Address>
Fd Bound(int family, const Address& address, size_t size = sizeof(Address)) {
  Fd bound(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return bind(bound.get(), generic, size) == 0 ? std::move(bound) : Fd();
}

bool IsFree(int port) {
  return Bound(AF_INET,
               sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port)})
      .valid();
}

Fd Claim(int port) {
  // A name that starts with a zero byte is an abstract socket, which leaves no
  // file behind.
  sockaddr_un address = {.sun_family = AF_UNIX};
  const std::string name = absl::StrCat("samerig-port-", port);
  name.copy(&address.sun_path[1], name.size());
  return Bound(AF_UNIX, address,
               offsetof(sockaddr_un, sun_path) + 1 + name.size());
}

}  // namespace

absl::StatusOr<int> Port::Take() {
  for (int tries = 0; tries < kTries; ++tries) {
    if (claim_.valid() && IsFree(number_)) return number_;
    number_ = kFirstPort + static_cast<int>(RandomSeed() % kPorts);
    claim_ = Claim(number_);
  }
  return absl::UnavailableError(
      absl::StrCat("cannot find a free port for SAMERIG_PORT from ", kFirstPort,
                   " to ", kFirstPort + kPorts - 1));
}

}  // namespace samerig::isolation
