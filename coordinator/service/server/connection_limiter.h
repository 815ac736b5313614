#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/base/file.h"

namespace samerig::server {

// Accepts gRPC's connections, and bounds those that have shown no token: how
// many they are, how much they send, and how many calls they leave open. gRPC
// itself takes any number, and holds a message whole before it looks at the
// size. Thread-safe.
class ConnectionLimiter {
 public:
  // Takes over a new connection.
  using Receiver = std::function<void(int listener, Fd connection)>;
  // A call counts as open until its last copy is gone.
  using OpenCall = std::shared_ptr<void>;

  // Of all strangers together. Each takes about 16 KB.
  static constexpr int kMostCalls = 1024;

  ~ConnectionLimiter() { Close(); }

  // At most once.
  void Open(std::vector<Fd> listeners, Receiver receiver);
  // `receiver` is not called after this.
  void Close();

  // The connection from `peer`, as net::Peer writes it, has shown a token.
  void Trust(const std::string& peer);
  // It has begun a call, which counts as `weight` if it is still a stranger.
  // Past the limit, the busiest stranger is cut, and all but a few others.
  [[nodiscard]] OpenCall Count(const std::string& peer, int weight = 1);

 private:
  struct Stranger {
    // A second descriptor, since gRPC closes its own when it likes.
    Fd socket;
    // The number of gRPC's, which may be another file's by now.
    int handed_over;
    std::string peer;
    std::string host;
    absl::Duration since;
    uint64_t received = 0;
    // A call may outlast the entry.
    std::shared_ptr<std::atomic<int>> calls =
        std::make_shared<std::atomic<int>>(0);
  };

  void Keep();
  // False if the connection has to wait.
  bool Admit(int listener);
  // These four need `mutex_`.
  Stranger Cut(const Stranger& stranger);
  void EndFlood();
  void ForgetDrained();
  void Inspect();

  std::vector<Fd> listeners_;
  Receiver receiver_;
  Fd closing_;
  std::mutex mutex_;
  // By peer.
  std::map<std::string, Stranger> strangers_;
  // Those that were cut in a flood. New connections wait while gRPC works off
  // their calls, or it would fall ever further behind.
  std::vector<Stranger> draining_;
  absl::Duration flooded_;
  std::thread thread_;
};

}  // namespace samerig::server
