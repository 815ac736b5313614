#pragma once

#include <absl/time/time.h>

#include <deque>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "agent/core/spool.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::core {

// What runs attempts. No call may block, or call the Agent back.
class Executor {
 public:
  virtual ~Executor() = default;

  // Agent::Finish must follow, once every process of the attempt is gone.
  virtual void Start(const v1::Assignment& assignment) = 0;
  virtual void Stop(const v1::AttemptId& id) = 0;
  // SessionResponse.resume_count: the first value seen, and each change.
  virtual void Resume(uint64_t count) = 0;
};

// "job 12, attempt 1".
std::string Describe(const v1::AttemptId& id);
bool SameAttempt(const v1::AttemptId& a, const v1::AttemptId& b);

// The agent's side of the protocol in agent.proto, with no socket, clock or
// thread of its own. Times are on a steady clock. Not thread-safe.
class Agent {
 public:
  // Ends each recovered attempt that has no outcome as lost.
  Agent(v1::Hello hello, Spool& spool, Executor& executor,
        std::vector<SpooledAttempt> recovered);

  // A value is sent to the coordinator only if it differs from the last one.
  void SetMachine(v1::MachineInfo machine);
  void SetCachedTrees(std::vector<std::string> digests);
  // When the agent's allocation ends.
  void SetEnd(absl::Duration end) { end_ = end; }

  // Call these when a stream to the coordinator opens, and when it ends.
  void Connected();
  void Disconnected();
  void Receive(const v1::SessionResponse& response);
  // The request to send now, if any. Ask again after any other call, and at
  // heartbeat_due().
  std::optional<v1::SessionRequest> NextRequest(absl::Duration now);
  absl::Duration heartbeat_due() const { return last_request_ + heartbeat_; }
  // Whether NextRequest has something to send before heartbeat_due().
  bool has_news() const { return has_news_; }

  enum class Send { kNow, kWithNextRequest };
  // Queues a block or a piece of log from a running attempt, and gives the
  // event its sequence number.
  void Record(const v1::AttemptId& id, v1::AttemptEvent event,
              Send send = Send::kNow);
  void Finish(const v1::AttemptId& id, v1::AttemptOutcome outcome);

  // Stops what runs, and hands back whatever is assigned from here on.
  void Leave();

  bool running() const;
  // Nothing runs, and the coordinator has everything.
  bool idle() const { return attempts_.empty(); }

 private:
  struct Attempt {
    enum class Phase { kWaiting, kRunning, kStopping, kEnded };

    bool has_processes() const {
      return phase == Phase::kRunning || phase == Phase::kStopping;
    }

    // For an attempt recovered from the spool, only `id` is set.
    v1::Assignment assignment;
    Phase phase = Phase::kWaiting;
    std::deque<v1::AttemptEvent> unacknowledged;
    uint32_t last_event = 0;
    // The last event sent on this stream.
    uint32_t sent = 0;
    bool spooling = true;
  };

  Attempt* Find(const v1::AttemptId& id);
  void Adopt(const v1::DesiredAttempt& desired);
  void Acknowledge(Attempt& attempt, uint32_t sequence);
  void DropUnlisted(const v1::SessionResponse& response);
  void StartWhatFits();
  bool Conflict(const v1::Assignment& a, const v1::Assignment& b) const;
  void Append(Attempt& attempt, v1::AttemptEvent event);
  void End(Attempt& attempt, v1::AttemptOutcome outcome);
  void EndAsLost(Attempt& attempt, const std::string& why);
  void Report(Attempt& attempt, size_t& bytes, v1::AttemptState& state);

  const v1::Hello hello_;
  Spool& spool_;
  Executor& executor_;

  std::list<Attempt> attempts_;
  v1::MachineInfo machine_;
  std::vector<std::string> cached_;
  std::optional<absl::Duration> end_;
  std::optional<uint64_t> resume_count_;
  bool leaving_ = false;

  // The state of the current stream.
  bool connected_ = false;
  uint64_t requests_ = 0;
  uint64_t responses_ = 0;
  bool has_news_ = false;
  bool machine_changed_ = false;
  bool cached_changed_ = false;
  absl::Duration last_request_;
  absl::Duration heartbeat_ = absl::Seconds(5);
};

}  // namespace samerig::core
