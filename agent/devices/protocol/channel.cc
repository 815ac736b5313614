#include "agent/devices/protocol/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

#include "common/base/clock.h"
#include "common/base/status.h"

namespace samerig::devices {

absl::Status Send(int socket, const google::protobuf::Message& message) {
  const std::string bytes = message.SerializeAsString();
  if (TEMP_FAILURE_RETRY(
          send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL)) < 0) {
    return ErrnoError("cannot send to the other process");
  }
  return absl::OkStatus();
}

absl::Status Receive(int socket, absl::Duration timeout,
                     google::protobuf::Message& message) {
  const absl::Duration end = ReadClock().steady + timeout;
  pollfd ready = {.fd = socket, .events = POLLIN};
  while (true) {
    const absl::Duration left = end - ReadClock().steady;
    if (left <= absl::ZeroDuration()) {
      return absl::DeadlineExceededError("no answer");
    }
    const timespec wait = absl::ToTimespec(std::min(left, absl::Hours(1)));
    if (ppoll(&ready, 1, &wait, nullptr) > 0) break;
  }
  // An empty message is a packet too, so only the hang-up tells the end.
  const ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size < 0 || (size == 0 && (ready.revents & POLLHUP) != 0)) {
    return absl::UnavailableError("the other process is gone");
  }
  std::string bytes(size, '\0');
  if (recv(socket, bytes.data(), bytes.size(), 0) != size ||
      !message.ParseFromString(bytes)) {
    return absl::DataLossError("the other process sent a broken message");
  }
  return absl::OkStatus();
}

}  // namespace samerig::devices
