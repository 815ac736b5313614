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

// Accepts gRPC's connections, and limits those that have shown no valid token:
// their number, the bytes they send, and the calls they leave open. gRPC itself
// accepts any number, and buffers a whole message before it checks the size.
// Thread-safe.
class ConnectionLimiter {
 public:
  // Takes over a new connection.
  using Receiver = std::function<void(int listener, Fd connection)>;
  // A call counts as open until the last copy of this handle is destroyed.
  using OpenCall = std::shared_ptr<void>;

  // The limit on open calls, over all unauthenticated connections. Each call
  // takes about 16 KB.
  static constexpr int kMostCalls = 1024;

  ~ConnectionLimiter() { Close(); }

  // Starts accepting connections. Call it at most once.
  void Open(std::vector<Fd> listeners, Receiver receiver);
  // `receiver` is not called after this.
  void Close();

  // The connection from `peer`, as net::Peer writes it, has shown a token.
  void Trust(const std::string& peer);
  // Counts a new call from `peer` as `weight` calls, if `peer` is still
  // unauthenticated. Past kMostCalls, the busiest unauthenticated connection is
  // closed, and so are all but a few of the others.
  [[nodiscard]] OpenCall Count(const std::string& peer, int weight = 1);

 private:
  struct UnverifiedClient {
    // A duplicate descriptor, since gRPC may close its own at any time.
    Fd socket;
    // The number of gRPC's descriptor. gRPC may have closed it, and another
    // file may have reused the number.
    int handed_over;
    std::string peer;
    std::string host;
    absl::Duration since;
    uint64_t received = 0;
    // Shared, because a call may outlive this entry.
    std::shared_ptr<std::atomic<int>> calls =
        std::make_shared<std::atomic<int>>(0);
  };

  void AcceptLoop();
  // False if the connection must stay in the listen queue for now.
  bool Admit(int listener);
  // These four need `mutex_`.
  UnverifiedClient Disconnect(const UnverifiedClient& client);
  void EndFlood();
  void ForgetDrained();
  void Inspect();

  std::vector<Fd> listeners_;
  Receiver receiver_;
  Fd closing_;
  std::mutex mutex_;
  // By peer.
  std::map<std::string, UnverifiedClient> unverified_;
  // Connections that were closed in a flood of calls. New connections wait
  // until gRPC has freed these calls, or it would fall ever further behind.
  std::vector<UnverifiedClient> draining_;
  absl::Duration flooded_;
  std::thread thread_;
};

}  // namespace samerig::server
