#include "coordinator/web/http/watchdog.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "common/base/clock.h"
#include "common/net/eviction.h"

namespace samerig::http {
namespace {

constexpr absl::Duration kDrainTime = absl::Seconds(2);
constexpr absl::Duration kDrainInterval = absl::Milliseconds(10);
constexpr size_t kDrainStepBytes = 256 << 10;

// Returns whether more may come.
bool Discard(int socket) {
  // With MSG_TRUNC the kernel discards the data, and never writes to this
  // buffer.
  static std::array<char, kDrainStepBytes> nowhere;
  const ssize_t got =
      recv(socket, nowhere.data(), nowhere.size(), MSG_TRUNC | MSG_DONTWAIT);
  return got > 0 || (got < 0 && errno == EAGAIN);
}

}  // namespace

Watchdog::Watchdog(Limits limits)
    : limits_(limits), thread_([this] { Watch(); }) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Watchdog::AwaitClient(int socket, const std::string& host,
                           absl::Duration patience, size_t bytes) {
  const absl::Duration now = ReadClock().steady;
  const std::scoped_lock lock(mutex_);
  waits_.erase(socket);
  MakeRoom(bytes);
  waits_[socket] = {socket, host, now, now + patience, bytes};
  if (now + patience < next_look_) wake_.notify_one();
}

void Watchdog::Forget(int socket) {
  const std::scoped_lock lock(mutex_);
  waits_.erase(socket);
}

void Watchdog::Drain(int socket) {
  const std::scoped_lock lock(mutex_);
  if (draining_.size() >= limits_.draining) draining_.erase(draining_.begin());
  draining_.push_back(
      {Fd(fcntl(socket, F_DUPFD_CLOEXEC, 0)), ReadClock().steady + kDrainTime});
  if (draining_.size() == 1) wake_.notify_one();
}

void Watchdog::Cut(int socket) {
  shutdown(socket, SHUT_RDWR);
  waits_.erase(socket);
}

void Watchdog::MakeRoom(size_t bytes) {
  if (waits_.size() >= limits_.connections) {
    const Wait* const first =
        net::ConnectionToEvict(std::views::values(waits_));
    if (first != nullptr) Cut(first->socket);
  }
  // A response that is over the limit by itself still goes out.
  while (bytes > 0) {
    size_t held = 0;
    const Wait* largest = nullptr;
    for (const auto& [socket, wait] : waits_) {
      held += wait.bytes;
      if (largest == nullptr || wait.bytes > largest->bytes) largest = &wait;
    }
    if (largest == nullptr || held <= limits_.bytes) return;
    Cut(largest->socket);
  }
}

void Watchdog::Watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const absl::Duration now = ReadClock().steady;
    std::erase_if(draining_, [&](const Draining& one) {
      return one.deadline <= now || !Discard(one.socket.get());
    });
    next_look_ =
        draining_.empty() ? absl::InfiniteDuration() : now + kDrainInterval;
    for (auto next = waits_.begin(); next != waits_.end();) {
      const Wait& wait = (next++)->second;
      if (wait.deadline <= now) {
        Cut(wait.socket);
      } else {
        next_look_ = std::min(next_look_, wait.deadline);
      }
    }
    if (next_look_ == absl::InfiniteDuration()) {
      wake_.wait(lock);
    } else {
      wake_.wait_for(lock, absl::ToChronoNanoseconds(next_look_ - now));
    }
  }
}

}  // namespace samerig::http
