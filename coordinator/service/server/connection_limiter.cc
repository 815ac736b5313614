#include "coordinator/service/server/connection_limiter.h"

#include <absl/time/clock.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/net/eviction.h"
#include "common/net/sockets.h"

namespace samerig::server {
namespace {

constexpr size_t kMaxUnverified = 512;
// Summed over all unauthenticated connections.
constexpr uint64_t kMostReceivedBytes = 16 << 20;
// When a whole fleet connects at once, accepted connections get this long to
// show their tokens, and the rest wait in the kernel's queue. On a busy
// processor, closing them sooner would let no handshake finish.
constexpr absl::Duration kGrace = absl::Seconds(10);
constexpr absl::Duration kGraceIfSilent = absl::Seconds(2);
// How many connections a flood leaves open, in each of the two groups in
// EndFlood().
constexpr size_t kSparedInFlood = 8;
constexpr absl::Duration kLongestDrain = absl::Seconds(10);
constexpr absl::Duration kInspectionInterval = absl::Milliseconds(25);
// The TCP_USER_TIMEOUT that gRPC sets on the sockets that it accepts itself.
constexpr int kUnacknowledgedMs = 30'000;
// TCP_ESTABLISHED. The header that defines it cannot be used, because its
// tcp_info lacks `tcpi_bytes_received`.
constexpr uint8_t kEstablished = 1;

// Each connection takes two descriptors, so together they take at most an
// eighth of the process's limit.
size_t MaxUnverified() {
  return std::clamp<size_t>(net::FileLimit() / 16, 8, kMaxUnverified);
}

}  // namespace

void ConnectionLimiter::Open(std::vector<Fd> listeners, Receiver receiver) {
  listeners_ = std::move(listeners);
  receiver_ = std::move(receiver);
  closing_ = Fd(eventfd(0, EFD_CLOEXEC));
  SAMERIG_CHECK(closing_.valid());
  thread_ = std::thread([this] { AcceptLoop(); });
}

void ConnectionLimiter::Close() {
  if (!thread_.joinable()) return;
  eventfd_write(closing_.get(), 1);
  thread_.join();
  listeners_.clear();
}

void ConnectionLimiter::Trust(const std::string& peer) {
  const std::scoped_lock lock(mutex_);
  unverified_.erase(peer);
}

ConnectionLimiter::OpenCall ConnectionLimiter::Count(const std::string& peer,
                                                     int weight) {
  const std::scoped_lock lock(mutex_);
  const auto caller = unverified_.find(peer);
  if (caller == unverified_.end()) return nullptr;
  const auto calls = caller->second.calls;
  *calls += weight;
  int all = 0;
  for (const auto& [name, client] : unverified_) all += *client.calls;
  if (all > kMostCalls) EndFlood();
  return {calls.get(), [calls, weight](void*) { *calls -= weight; }};
}

// Closes nearly all unauthenticated connections, not just the busiest. gRPC
// creates calls faster than it hands them over to be counted, so any of the
// others may have sent as many.
void ConnectionLimiter::EndFlood() {
  flooded_ = ReadClock().steady;
  draining_.push_back(Disconnect(
      std::ranges::max_element(unverified_, {}, [](const auto& entry) {
        return entry.second.calls->load();
      })->second));
  // Spare the oldest connections with one open call, which are likely health
  // watchers, and the newest of the others, which may be about to show a token.
  std::multimap<absl::Duration, const UnverifiedClient*> watching;
  std::multimap<absl::Duration, const UnverifiedClient*> others;
  for (const auto& [name, client] : unverified_) {
    if (*client.calls == 1) {
      watching.emplace(client.since, &client);
    } else {
      others.emplace(-client.since, &client);
    }
  }
  for (const auto* group : {&watching, &others}) {
    size_t rank = 0;
    for (const auto& [age, client] : *group) {
      if (++rank > kSparedInFlood) draining_.push_back(Disconnect(*client));
    }
  }
}

// Drops the closed connections that gRPC is done with. gRPC closes its
// descriptor once it has freed the last call.
void ConnectionLimiter::ForgetDrained() {
  if (ReadClock().steady > flooded_ + kLongestDrain) draining_.clear();
  std::erase_if(draining_, [](const UnverifiedClient& cut) {
    struct stat ours{};
    struct stat theirs{};
    return fstat(cut.socket.get(), &ours) != 0 ||
           fstat(cut.handed_over, &theirs) != 0 ||
           ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
  });
}

void ConnectionLimiter::AcceptLoop() {
  std::vector<pollfd> watched = {{.fd = closing_.get(), .events = POLLIN}};
  for (const Fd& listener : listeners_) {
    watched.push_back({.fd = listener.get(), .events = POLLIN});
  }
  absl::Duration inspected;
  int timeout_ms = -1;
  while (poll(watched.data(), watched.size(), timeout_ms) < 0 ||
         watched.front().revents == 0) {
    for (const pollfd& one : watched) {
      if (one.revents != 0 && !Admit(one.fd)) {
        absl::SleepFor(kInspectionInterval);
      }
    }
    const std::scoped_lock lock(mutex_);
    if (const absl::Duration now = ReadClock().steady;
        now >= inspected + kInspectionInterval) {
      inspected = now;
      Inspect();
      ForgetDrained();
    }
    timeout_ms = unverified_.empty() && draining_.empty()
                     ? -1
                     : absl::ToInt64Milliseconds(kInspectionInterval);
  }
}

bool ConnectionLimiter::Admit(int listener) {
  std::unique_lock lock(mutex_);
  ForgetDrained();
  if (!draining_.empty()) return false;
  if (unverified_.size() >= MaxUnverified()) {
    const UnverifiedClient* const first =
        net::ConnectionToEvict(std::views::values(unverified_));
    const absl::Duration grace = first->received > 0 ? kGrace : kGraceIfSilent;
    if (ReadClock().steady < first->since + grace) return false;
    Disconnect(*first);
  }
  Fd connection(
      accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!connection.valid()) return errno == EAGAIN || errno == ECONNABORTED;
  Fd second(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
  if (!second.valid()) return false;
  const net::Peer peer = net::PeerOf(connection.get());
  // The connection is already reset. Drop it, since gRPC would never close it.
  if (peer.host.empty()) return true;
  const std::string name = peer.ToString();
  // One remote port may connect to two addresses of this host. Entries are
  // keyed by peer, so the older connection is closed.
  if (const auto twin = unverified_.find(name); twin != unverified_.end()) {
    Disconnect(twin->second);
  }
  unverified_[name] = {std::move(second), connection.get(), name, peer.host,
                       ReadClock().steady};
  lock.unlock();
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(connection.get(), IPPROTO_TCP, TCP_USER_TIMEOUT,
             &kUnacknowledgedMs, sizeof kUnacknowledgedMs);
  receiver_(listener, std::move(connection));
  return true;
}

ConnectionLimiter::UnverifiedClient ConnectionLimiter::Disconnect(
    const UnverifiedClient& client) {
  shutdown(client.socket.get(), SHUT_RDWR);
  // Disconnecting discards the received data, which gRPC would otherwise go on
  // to read.
  const sockaddr nowhere = {.sa_family = AF_UNSPEC};
  std::ignore = connect(client.socket.get(), &nowhere, sizeof nowhere);
  return std::move(unverified_.extract(client.peer).mapped());
}

void ConnectionLimiter::Inspect() {
  uint64_t received = 0;
  for (auto next = unverified_.begin(); next != unverified_.end();) {
    UnverifiedClient& client = (next++)->second;
    tcp_info info = {};
    socklen_t size = sizeof info;
    getsockopt(client.socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    if (info.tcpi_state != kEstablished) {
      Disconnect(client);
      continue;
    }
    client.received = info.tcpi_bytes_received;
    received += client.received;
  }
  while (received > kMostReceivedBytes) {
    const UnverifiedClient& loudest =
        std::ranges::max_element(unverified_, {}, [](const auto& entry) {
          return entry.second.received;
        })->second;
    received -= loudest.received;
    Disconnect(loudest);
  }
}

}  // namespace samerig::server
