#include "agent/launcher/wire.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace samerig::launcher {
namespace {

// A message is its size, then each word and a zero byte.
using Size = uint32_t;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(2 * sizeof(int))> bytes{};
};

bool ReceiveExactly(int socket, void* buffer, size_t size,
                    std::vector<int>& descriptors) {
  for (size_t filled = 0; filled < size;) {
    Control control;
    iovec part = {static_cast<char*>(buffer) + filled, size - filled};
    msghdr header{};
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.bytes.data();
    header.msg_controllen = control.bytes.size();
    const ssize_t got =
        TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    if (got <= 0) return false;
    filled += got;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
      descriptors.resize((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
      std::memcpy(descriptors.data(), CMSG_DATA(rights),
                  descriptors.size() * sizeof(int));
    }
  }
  return true;
}

}  // namespace

Message& Message::Add(std::string word) {
  words_.push_back(std::move(word));
  return *this;
}

std::string Message::Take() {
  return AtEnd() ? std::string() : std::move(words_[next_++]);
}

int64_t Message::TakeNumber() {
  return std::strtoll(Take().c_str(), nullptr, 10);
}

std::vector<std::string> Message::TakeList() {
  std::vector<std::string> list;
  for (int64_t left = TakeNumber(); left > 0 && !AtEnd(); --left) {
    list.push_back(Take());
  }
  return list;
}

bool Message::Send(int socket) const {
  std::string bytes(sizeof(Size), '\0');
  // A word ends at its first zero byte, as it would for the kernel.
  for (const std::string& word : words_) {
    bytes.append(word.c_str(), std::strlen(word.c_str()) + 1);
  }
  const Size size = bytes.size() - sizeof(Size);
  std::memcpy(bytes.data(), &size, sizeof(Size));

  for (size_t sent = 0; sent < bytes.size();) {
    Control control;
    iovec part = {bytes.data() + sent, bytes.size() - sent};
    msghdr header{};
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    if (sent == 0 && !descriptors_.empty()) {
      const size_t length = descriptors_.size() * sizeof(int);
      header.msg_control = control.bytes.data();
      header.msg_controllen = CMSG_SPACE(length);
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(length);
      std::memcpy(CMSG_DATA(rights), descriptors_.data(), length);
    }
    const ssize_t count =
        TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
    if (count < 0) return false;
    sent += count;
  }
  return true;
}

std::optional<Message> Message::Receive(int socket) {
  Message message;
  Size size = 0;
  if (!ReceiveExactly(socket, &size, sizeof(size), message.descriptors_)) {
    return std::nullopt;
  }
  std::string bytes(size, '\0');
  if (!ReceiveExactly(socket, bytes.data(), size, message.descriptors_)) {
    return std::nullopt;
  }
  for (size_t at = 0; at < size; at += message.words_.back().size() + 1) {
    message.words_.emplace_back(bytes.c_str() + at);
  }
  return message;
}

}  // namespace samerig::launcher
