#pragma once

#include <absl/time/time.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/base/file.h"

namespace samerig::http {

// Cuts the connections that keep the server waiting: at their deadlines, and
// sooner when they are too many or hold too much memory. A newcomer is never
// turned away, so a flood cannot lock out a health check. Thread-safe.
//
// A connection is named by its socket, which stays its owner's to close.
class Watchdog {
 public:
  struct Limits {
    size_t connections = 0;
    // The total size of the responses that are waiting for clients to read
    // them.
    size_t bytes = 0;
    // The most connections that Drain keeps open at once.
    size_t draining = 0;
  };

  explicit Watchdog(Limits limits);
  ~Watchdog();

  // Gives the client on `socket` until `patience` has passed, replacing any
  // earlier deadline. `bytes` is the memory that its response holds until then.
  void AwaitClient(int socket, const std::string& host, absl::Duration patience,
                   size_t bytes = 0);
  // Cancels the socket's deadline. Call it when the client starts waiting for
  // the server, and before closing the socket.
  void Forget(int socket);

  // Keeps a connection that is about to be closed open for a moment, and throws
  // away what arrives. Closing it with a body unread would reset it, and the
  // client would see that in place of the refusal.
  void Drain(int socket);

 private:
  struct Wait {
    int socket = -1;
    std::string host;
    absl::Duration since;
    absl::Duration deadline;
    size_t bytes = 0;
  };
  struct Draining {
    Fd socket;
    absl::Duration deadline;
  };

  void Cut(int socket);
  void MakeRoom(size_t bytes);
  void Watch();

  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<int, Wait> waits_;
  std::vector<Draining> draining_;
  absl::Duration next_look_ = absl::InfiniteDuration();
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace samerig::http
