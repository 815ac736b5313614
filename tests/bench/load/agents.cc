#include "tests/bench/load/agents.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <grpcpp/alarm.h>

#include <cstdio>
#include <list>

#include "agent/core/agent.h"
#include "agent/daemon/backoff.h"
#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/loop/worker_pool.h"
#include "common/rpc/connection.h"
#include "common/rpc/protocol.h"
#include "common/rpc/runtime.h"
#include "samerig/v1/agent.grpc.pb.h"
#include "tests/bench/load/made_up.h"

namespace samerig::bench {
namespace {

constexpr int kBlocks = 4;
constexpr size_t kLogBytesABlock = 1000;
// Connecting is a blocking call, so a pool of threads does it. A thread for
// each of thousands of agents would starve the coordinator of CPU.
constexpr int kDiallers = 100;

// One thread drives every agent's stream and timers.
class Driver {
 public:
  using Done = std::function<void(bool ok)>;

  // Makes the tag for an operation on queue(). Run() calls `done` when the
  // operation completes.
  static void* Then(Done done) { return new Done(std::move(done)); }
  grpc::CompletionQueue* queue() { return &queue_; }

  // Thread-safe.
  void After(absl::Duration wait, std::function<void()> task) {
    const auto alarm = std::make_shared<grpc::Alarm>();
    alarm->Set(&queue_, absl::ToChronoTime(absl::Now() + wait),
               Then([alarm, task = std::move(task)](bool) { task(); }));
  }

  void Run() {
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
      const std::unique_ptr<Done> done(static_cast<Done*>(tag));
      (*done)(ok);
    }
  }

 private:
  grpc::CompletionQueue queue_;
};

class NoSpool : public core::Spool {
 public:
  absl::Status Begin(const v1::AttemptId&) override { return absl::OkStatus(); }
  absl::Status Append(const v1::AttemptId&, const v1::AttemptEvent&) override {
    return absl::OkStatus();
  }
  void Sync(const v1::AttemptId&) override {}
  void Forget(const v1::AttemptId&) override {}
};

v1::Hello MakeHello(const std::string& name) {
  v1::Hello hello;
  hello.set_machine(name);
  hello.set_protocol(rpc::kAgentProtocol);
  hello.set_instance(RandomHex(8));
  return hello;
}

v1::MachineInfo Describe(const std::string& name) {
  v1::MachineInfo info;
  (*info.mutable_labels())["machine"] = name;
  (*info.mutable_labels())["simulated"] = "true";
  info.mutable_fingerprint()->set_host(name);
  info.mutable_fingerprint()->set_isolation(v1::ISOLATION_FULL);
  v1::Device& device = *info.add_devices();
  device.set_id("cpu");
  device.set_model("simulated");
  return info;
}

class SimulatedAgent : core::Executor {
 public:
  SimulatedAgent(const rpc::Token& token, const std::string& name,
                 Driver& driver, loop::WorkerPool& diallers)
      : token_(token),
        name_(name),
        driver_(driver),
        diallers_(diallers),
        core_(MakeHello(name), spool_, *this, {}) {
    core_.SetMachine(Describe(name));
    Dial();
    KeepSendingHeartbeats();
  }

 private:
  struct Stream {
    grpc::ClientContext context;
    std::unique_ptr<
        grpc::ClientAsyncReaderWriter<v1::SessionRequest, v1::SessionResponse>>
        call;
    v1::SessionResponse response;
    bool writing = true;
  };

  struct Job {
    v1::AttemptId id;
    absl::Duration start;
    absl::Duration length;
    MadeUpAttempt attempt;
  };

  // Blocks, so it runs on a thread of `diallers_`.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect() {
    if (!connection_) {
      v1::JoinRequest request;
      request.set_machine(name_);
      request.set_secret(secret_);
      ASSIGN_OR_RETURN(const auto joining, rpc::Connection::Open(token_));
      RETURN_IF_ERROR(
          joining->Call(&v1::AgentService::Stub::Join, request).status());
      ASSIGN_OR_RETURN(connection_,
                       rpc::Connection::Open(token_, {.secret = secret_}));
    }
    return connection_->Channel();
  }

  void Dial() {
    diallers_.Post([this] {
      driver_.After(absl::ZeroDuration(), [this, channel = Connect()] {
        channel.ok() ? Open(*channel) : Redial();
      });
    });
  }

  void Redial() {
    driver_.After(backoff_.Next(), [this] { Dial(); });
  }

  void Open(const std::shared_ptr<grpc::Channel>& channel) {
    stream_ = std::make_shared<Stream>();
    stream_->call = v1::AgentService::Stub(channel).AsyncSession(
        &stream_->context, driver_.queue(), Driver::Then([this](bool) {
          stream_->writing = false;
          core_.Connected();
          Send();
          Read();
        }));
  }

  void Read() {
    stream_->call->Read(&stream_->response, Driver::Then([this](bool ok) {
      if (!ok) {
        stream_.reset();
        core_.Disconnected();
        return Redial();
      }
      backoff_ = {};
      core_.Receive(stream_->response);
      Send();
      Read();
    }));
  }

  void Send() {
    if (!stream_ || stream_->writing) return;
    const auto request = core_.NextRequest(ReadClock().steady);
    if (!request) return;
    stream_->writing = true;
    stream_->call->Write(*request,
                         Driver::Then([this, stream = stream_](bool ok) {
                           stream->writing = !ok;
                           Send();
                         }));
  }

  void KeepSendingHeartbeats() {
    Send();
    driver_.After(
        std::max(core_.heartbeat_due() - ReadClock().steady, absl::Seconds(1)),
        [this] { KeepSendingHeartbeats(); });
  }

  void Start(const v1::Assignment& assignment) override {
    const absl::Duration now = ReadClock().steady;
    if (job_) {
      absl::PrintF("%f %f\n", absl::ToDoubleSeconds(now),
                   absl::ToDoubleSeconds(now - job_->start - job_->length));
    }
    const v1::Command& command = assignment.job().command();
    double seconds = 0;
    SAMERIG_CHECK(command.argv_size() == 2 &&
                  absl::SimpleAtod(command.argv(1), &seconds));
    job_ = Job{assignment.id(), now, absl::Seconds(seconds),
               MadeUpAttempt(assignment.job().name(), assignment.id().seed())};
    AwaitBlock(1);
  }
  // A simulated job cannot be stopped, and ends when its time is up.
  void Stop(const v1::AttemptId&) override {}
  void Resume(uint64_t) override {}

  void AwaitBlock(int number) {
    const absl::Duration due = job_->start + job_->length * number / kBlocks;
    driver_.After(due - ReadClock().steady,
                  [this, number] { EndBlock(number); });
  }

  void EndBlock(int number) {
    const v1::AttemptId id = job_->id;
    v1::AttemptEvent log;
    log.mutable_log()->set_data(std::string(kLogBytesABlock, '.'));
    core_.Record(id, std::move(log));
    v1::AttemptEvent block;
    *block.mutable_block() = job_->attempt.NextBlock();
    core_.Record(id, std::move(block));
    if (number < kBlocks) {
      AwaitBlock(number + 1);
    } else {
      v1::AttemptOutcome outcome = job_->attempt.outcome();
      outcome.set_seconds(absl::ToDoubleSeconds(job_->length));
      core_.Finish(id, std::move(outcome));
    }
    Send();
  }

  const rpc::Token& token_;
  const std::string name_;
  const std::string secret_ = RandomHex(32);
  Driver& driver_;
  loop::WorkerPool& diallers_;
  NoSpool spool_;
  core::Agent core_;
  agentd::Backoff backoff_;
  std::shared_ptr<rpc::Connection> connection_;
  std::shared_ptr<Stream> stream_;
  // The running job, or else the last one that ran.
  std::optional<Job> job_;
};

}  // namespace

absl::Status SimulateAgents(const std::string& token_file, int64_t count) {
  ASSIGN_OR_RETURN(const rpc::Token token, rpc::ReadTokenFile(token_file));
  rpc::InitGrpc();
  setlinebuf(stdout);
  Driver driver;
  std::list<SimulatedAgent> agents;
  loop::WorkerPool diallers(kDiallers);
  for (int64_t i = 0; i < count; ++i) {
    agents.emplace_back(token, absl::StrCat("simulated-", i), driver, diallers);
  }
  driver.Run();
  return absl::OkStatus();
}

}  // namespace samerig::bench
