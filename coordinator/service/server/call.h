#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/service/access/roles.h"
#include "coordinator/service/loop/event_loop.h"

namespace samerig::server {

using access::Caller;

// One RPC whose caller has the role for it. Messages are serialised.
//
// Thread-safe. Callbacks run on gRPC's threads, so they must not block. Once
// the call has finished, by either side, methods do nothing and pending
// callbacks are dropped.
class Call {
 public:
  using OnRead = std::function<void(std::optional<std::string>)>;

  virtual ~Call() = default;

  virtual const Caller& caller() const = 0;
  // Once this is true, any further work for the call is wasted.
  virtual bool finished() = 0;

  // Only one Read may be pending. `then` gets nullopt when the client has no
  // more to send.
  virtual void Read(OnRead then) = 0;
  // Only one Write may be pending. `then` runs once flow control has let all
  // the messages out, so a stream never runs ahead of its client. With no
  // messages, `then` runs at once.
  virtual void Write(std::vector<std::string> messages, loop::Task then) = 0;
  // Sends the only response, and finishes with OK.
  virtual void Reply(std::string message) = 0;
  // Ends the call with `status`, and drops the messages that are still queued.
  virtual void Finish(const absl::Status& status) = 0;

  // `task` runs once, when the call is over for any reason.
  virtual void WhenDone(loop::Task task) = 0;
};

// Blocks until the client has taken `message`, has left, or has let `patience`
// pass.
absl::Status WriteAndWait(Call& call, std::string message,
                          absl::Duration patience);

}  // namespace samerig::server
