#include "agent/daemon/session.h"

#include <thread>

#include "agent/daemon/backoff.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/rpc/connection.h"
#include "samerig/v1/agent.grpc.pb.h"

namespace samerig::agentd {
namespace {

// How long a name may seem taken by an agent that has just died.
constexpr absl::Duration kNamePatience = absl::Seconds(5);

class Session {
 public:
  Session(const SessionSettings& settings, SharedAgent& agent,
          std::stop_token stop)
      : settings_(settings),
        agent_(agent),
        stop_(std::move(stop)),
        must_join_(settings.identity.fresh) {}

  absl::Status Keep() {
    while (true) {
      absl::Status ending = Connect();
      if (stop_.stop_requested()) return absl::OkStatus();
      if (IsFinal(ending)) return ending;
      if (ending.message() != last_complaint_) {
        last_complaint_ = std::string(ending.message());
        LogWarning("%s; jobs carry on, and the agent keeps trying",
                   last_complaint_);
      }
      if (!Pause(backoff_.Next(), stop_)) return absl::OkStatus();
    }
  }

 private:
  // Returns why the stream ended, or could not begin.
  absl::Status Connect() {
    answered_ = false;
    if (!must_join_) {
      absl::Status ending = Stream();
      // A lab restored from a backup may not know this machine yet.
      if (answered_ || !absl::IsUnauthenticated(ending)) return ending;
      must_join_ = true;
    }
    RETURN_IF_ERROR(Join());
    must_join_ = false;
    return Stream();
  }

  // Once the token has worked, a certificate that cannot be trusted is the
  // other end's fault: it has expired, or a coordinator was started on a wrong
  // folder.
  absl::StatusOr<std::unique_ptr<v1::AgentService::Stub>> Dial(
      rpc::Connection& connection) const {
    auto stub = connection.Stub<v1::AgentService>();
    if (stub.ok() || !was_connected_) return stub;
    return absl::UnavailableError(stub.status().message());
  }

  // Registers the machine's secret, using the admin's token. The connection for
  // that is closed afterwards, since an open one costs the coordinator memory
  // and the agent keep-alives.
  absl::Status Join() {
    ASSIGN_OR_RETURN(
        const auto joining,
        rpc::Connection::Open(settings_.token, {.server = settings_.server}));
    const std::stop_callback close(stop_, [&] { joining->Close(); });
    v1::JoinRequest request;
    request.set_machine(settings_.machine);
    request.set_secret(settings_.identity.secret);
    ASSIGN_OR_RETURN(const auto stub, Dial(*joining));
    grpc::ClientContext context;
    const std::stop_callback cancel(stop_, [&] { context.TryCancel(); });
    v1::JoinResponse response;
    return joining->Explain(stub->Join(&context, request, &response));
  }

  absl::Status Stream() {
    ASSIGN_OR_RETURN(const auto stub, Dial(settings_.own));
    grpc::ClientContext context;
    const std::stop_callback cancel(stop_, [&] { context.TryCancel(); });
    const auto stream = stub->Session(&context);
    agent_.Update([](core::Agent& agent) { agent.Connected(); });
    std::jthread writer([&](const std::stop_token& done) {
      while (const auto request = agent_.AwaitRequest(done)) {
        if (!stream->Write(*request)) return;
      }
    });
    for (v1::SessionResponse response; stream->Read(&response);) {
      if (!std::exchange(answered_, true)) NoteConnected();
      agent_.Update([&](core::Agent& agent) { agent.Receive(response); });
    }
    writer.request_stop();
    writer.join();
    agent_.Update([](core::Agent& agent) { agent.Disconnected(); });
    const absl::Status ending = settings_.own.Explain(stream->Finish());
    return ending.ok()
               ? absl::UnavailableError("the coordinator ended the session")
               : ending;
  }

  void NoteConnected() {
    LogInfo("connected to %s as %s", settings_.own.Describe(),
            settings_.machine);
    was_connected_ = true;
    backoff_ = Backoff();
    last_complaint_.clear();
  }

  bool IsFinal(const absl::Status& ending) {
    switch (ending.code()) {
      case absl::StatusCode::kAlreadyExists:
        if (!name_taken_since_) name_taken_since_ = ReadClock().steady;
        return !was_connected_ &&
               ReadClock().steady - *name_taken_since_ > kNamePatience;
      case absl::StatusCode::kFailedPrecondition:
        // Once connected, the agent may hold results, so it waits for a
        // compatible coordinator and does not exit.
        return !was_connected_;
      case absl::StatusCode::kUnauthenticated:
      case absl::StatusCode::kPermissionDenied:
      case absl::StatusCode::kInvalidArgument:
        return true;
      default:
        return false;
    }
  }

  const SessionSettings& settings_;
  SharedAgent& agent_;
  const std::stop_token stop_;

  bool must_join_;
  // Whether the current stream has had a response, and whether any stream has.
  bool answered_ = false;
  bool was_connected_ = false;
  std::optional<absl::Duration> name_taken_since_;
  Backoff backoff_;
  std::string last_complaint_;
};

}  // namespace

absl::Status KeepSession(const SessionSettings& settings, SharedAgent& agent,
                         const std::stop_token& stop) {
  return Session(settings, agent, stop).Keep();
}

}  // namespace samerig::agentd
