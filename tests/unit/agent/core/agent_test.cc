#include "agent/core/agent.h"

#include <absl/strings/str_cat.h>

#include "tests/support/testing.h"

namespace samerig::core {
namespace {

// Plays the disk and the executor, and writes down what they are asked.
class AgentTest : public testing::Test, public Spool, public Executor {
 protected:
  absl::Status Begin(const v1::AttemptId& id) override {
    return Note("begin", id);
  }
  absl::Status Append(const v1::AttemptId&, const v1::AttemptEvent&) override {
    return disk_;
  }
  void Sync(const v1::AttemptId& id) override {
    Note("sync", id).IgnoreError();
  }
  void Forget(const v1::AttemptId& id) override {
    Note("forget", id).IgnoreError();
  }
  void Start(const v1::Assignment& assignment) override {
    Note("start", assignment.id()).IgnoreError();
  }
  void Stop(const v1::AttemptId& id) override {
    Note("stop", id).IgnoreError();
  }
  void Resume(uint64_t) override {}

  absl::Status Note(const char* call, const v1::AttemptId& id) {
    absl::StrAppend(&calls_, calls_.empty() ? "" : " ", call, id.job());
    return disk_;
  }
  std::string Calls() { return std::exchange(calls_, ""); }

  void Boot(std::vector<SpooledAttempt> recovered = {}) {
    agent_.emplace(Proto<v1::Hello>("machine: 'm'"), *this, *this,
                   std::move(recovered));
    agent_->Connected();
  }
  void Tell(const std::string& text) {
    auto response = Proto<v1::SessionResponse>(text);
    response.set_sequence(++sequence_);
    agent_->Receive(response);
  }
  // As in "job1 cpu log1 outcome2".
  std::string Sent() {
    std::string text;
    const auto request = agent_->NextRequest(absl::ZeroDuration());
    if (!request) return "nothing";
    for (const auto& attempt : request->attempts()) {
      absl::StrAppend(&text, text.empty() ? "" : " ", "job",
                      attempt.id().job());
      for (const auto& device : attempt.devices())
        absl::StrAppend(&text, " ", device);
      for (const auto& event : attempt.events()) {
        const char* ending =
            event.outcome().has_lab_fault() ? " lost" : " outcome";
        absl::StrAppend(&text, event.has_outcome() ? ending : " log",
                        event.sequence());
      }
    }
    return text;
  }

  static std::string Assign(int job) {
    return absl::StrCat("attempts {id {job: ", job,
                        "} assignment {devices: 'cpu'}}");
  }

  const v1::AttemptId one_ = Proto<v1::AttemptId>("job: 1");
  const v1::AttemptEvent log_ =
      Proto<v1::AttemptEvent>("sequence: 1 log {data: 'x'}");
  std::optional<Agent> agent_;
  absl::Status disk_;
  std::string calls_;
  uint64_t sequence_ = 0;
};

TEST_F(AgentTest, StartsOnceAndForgetsOnlyWhenTold) {
  Boot();
  Tell(Assign(1));
  Tell(Assign(1));
  EXPECT_EQ(Calls(), "begin1 start1");
  agent_->Record(one_, log_);
  agent_->Finish(one_, {});
  EXPECT_EQ(Sent(), "job1 log1 outcome2");
  EXPECT_EQ(Sent(), "nothing");
  EXPECT_FALSE(agent_->idle());
  Tell("");
  EXPECT_EQ(Calls(), "forget1");
}

TEST_F(AgentTest, AnEventThatMayWaitGoesWithTheOutcomeOrTheHeartbeat) {
  Boot();
  Tell(Assign(1));
  EXPECT_EQ(Sent(), "job1 cpu");
  agent_->Record(one_, log_, Agent::Send::kWithNextRequest);
  EXPECT_EQ(Sent(), "nothing");
  const auto beat = agent_->NextRequest(agent_->heartbeat_due());
  ASSERT_TRUE(beat.has_value());
  EXPECT_EQ(beat->attempts(0).events_size(), 1);
  agent_->Record(one_, log_, Agent::Send::kWithNextRequest);
  agent_->Finish(one_, {});
  EXPECT_EQ(Sent(), "job1 log2 outcome3");
}

TEST_F(AgentTest, MeasuresThroughAnOutageAndResendsWhatWasNotAcknowledged) {
  Boot();
  Tell(Assign(1));
  agent_->Record(one_, log_);
  agent_->Record(one_, log_);
  EXPECT_EQ(Sent(), "job1 cpu log1 log2");
  Tell("attempts {id {job: 1} acknowledged: 1}");
  agent_->Disconnected();
  agent_->Finish(one_, {});
  EXPECT_EQ(Calls(), "begin1 start1 sync1 sync1");
  agent_->Connected();
  EXPECT_EQ(Sent(), "job1 log2 outcome3");
}

TEST_F(AgentTest, TheNextJobWaitsUntilTheCancelledOneIsGone) {
  Boot();
  Tell(Assign(1));
  Tell(Assign(2));
  EXPECT_EQ(Calls(), "begin1 start1 stop1 begin2");
  EXPECT_EQ(Sent(), "job1 cpu job2 cpu");
  agent_->Finish(one_, {});
  EXPECT_EQ(Calls(), "forget1 start2");
}

TEST_F(AgentTest, ARestartEndsTheInterruptedAttemptEvenIfTheDiskLostEvents) {
  Boot({{one_, {log_}}});
  EXPECT_EQ(Sent(), "job1 log1 lost2");
  Tell("attempts {id {job: 1} acknowledged: 4}");
  EXPECT_EQ(Sent(), "job1 lost5");
}

TEST_F(AgentTest, NeverRestartsAnAttemptThatHasEvents) {
  Boot();
  Tell("attempts {id {job: 1} assignment {devices: 'cpu'} acknowledged: 3}");
  EXPECT_EQ(Calls(), "begin1");
  EXPECT_EQ(Sent(), "job1 lost4");
}

TEST_F(AgentTest, AFullDiskLosesNoResult) {
  Boot();
  Tell(Assign(1));
  disk_ = absl::ResourceExhaustedError("full");
  agent_->Record(one_, log_);
  agent_->Finish(one_, {});
  EXPECT_EQ(Sent(), "job1 log1 outcome2");
}

TEST_F(AgentTest, HandsBackWorkOnceLeaving) {
  Boot();
  agent_->Leave();
  Tell(Assign(1));
  EXPECT_EQ(Calls(), "begin1");
  EXPECT_EQ(Sent(), "job1 lost1");
}

}  // namespace
}  // namespace samerig::core
