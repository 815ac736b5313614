#include "common/net/sockets.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <arpa/inet.h>
#include <netdb.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <memory>
#include <set>

#include "common/base/status.h"

namespace samerig::net {
namespace {

union Address {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

Peer Describe(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> host = {};
  if (address.any.sa_family == AF_INET) {
    inet_ntop(AF_INET, &address.v4.sin_addr, host.data(), host.size());
    return {host.data(), ntohs(address.v4.sin_port)};
  }
  const in6_addr& v6 = address.v6.sin6_addr;
  if (IN6_IS_ADDR_V4MAPPED(&v6)) {
    inet_ntop(AF_INET, &v6.s6_addr[12], host.data(), host.size());
  } else {
    inet_ntop(AF_INET6, &v6, host.data(), host.size());
  }
  return {host.data(), ntohs(address.v6.sin6_port)};
}

absl::StatusOr<Fd> ListenOn(Address address, int port) {
  const bool v4 = address.any.sa_family == AF_INET;
  (v4 ? address.v4.sin_port : address.v6.sin6_port) = htons(port);
  Fd listener(socket(address.any.sa_family,
                     SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener.valid()) return ErrnoError("socket");
  const int on = 1;
  const int off = 0;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!v4) {
    setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  if (bind(listener.get(), &address.any,
           v4 ? sizeof address.v4 : sizeof address.v6) == 0 &&
      listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  return errno == EADDRINUSE
             ? absl::AlreadyExistsError("the address is already in use")
             : ErrnoError("bind");
}

absl::StatusOr<Listeners> ListenOnEach(const std::string& host, int port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found)) {
    return absl::InvalidArgumentError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(found,
                                                            freeaddrinfo);
  Listeners listeners = {.port = port};
  absl::Status failure;
  // A hosts file may give an address twice.
  std::set<std::string> tried;
  for (const addrinfo* next = found; next != nullptr; next = next->ai_next) {
    Address address = {};
    std::memcpy(&address, next->ai_addr, next->ai_addrlen);
    if (!tried.insert(Describe(address).host).second) continue;
    absl::StatusOr<Fd> listener = ListenOn(address, listeners.port);
    if (absl::IsAlreadyExists(listener.status())) return listener.status();
    failure.Update(listener.status());
    if (!listener.ok()) continue;
    socklen_t size = sizeof address;
    getsockname(listener->get(), &address.any, &size);
    listeners.port = Describe(address).port;
    listeners.sockets.push_back(*std::move(listener));
  }
  if (listeners.sockets.empty()) return failure;
  return listeners;
}

}  // namespace

absl::StatusOr<Listeners> Listen(const std::string& host, int port) {
  if (!host.empty()) return ListenOnEach(host, port);
  // "::" accepts IPv4 too, but the kernel may have no IPv6.
  absl::StatusOr<Listeners> both = ListenOnEach("::", port);
  if (both.ok() || absl::IsAlreadyExists(both.status())) return both;
  return ListenOnEach("0.0.0.0", port);
}

std::string Peer::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

Peer PeerOf(int socket) {
  Address address = {};
  socklen_t size = sizeof address;
  return getpeername(socket, &address.any, &size) == 0 ? Describe(address)
                                                       : Peer();
}

size_t FileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace samerig::net
