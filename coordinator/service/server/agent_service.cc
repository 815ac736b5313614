#include <absl/strings/str_cat.h>

#include <atomic>
#include <unordered_map>

#include "common/base/text.h"
#include "coordinator/service/history/screens.h"
#include "coordinator/service/server/services.h"

namespace samerig::server {
namespace {

absl::Status NotYours(const Caller& caller, const std::string& what) {
  return absl::PermissionDeniedError(
      absl::StrCat("permission denied: the token ", caller.token.name(),
                   " speaks for its own machine only, and not for ", what));
}

// The agents' streams. Its members belong to the engine's loop.
class Sessions {
 public:
  Sessions(engine::Engine& engine, const secrets::Vault& vault)
      : engine_(engine), vault_(vault) {}

  // Thread-safe.
  void Open(const std::shared_ptr<Call>& call) {
    const state::SessionId id = ++last_id_;
    engine_.Post([this, id, call](state::Lab&, Now) {
      sessions_[id].call = call;
      ++streams_of_[call->caller().token.machine()];
    });
    call->WhenDone([this, id] {
      engine_.Post([this, id](state::Lab& lab, Now now) { End(id, lab, now); });
    });
    ReadNext(id, call);
  }

  bool IsConnected(const std::string& machine) const {
    return streams_of_.contains(machine);
  }

  void Deliver(state::Effects& effects) {
    for (state::AgentMessage& message : effects.messages) {
      const auto session = sessions_.find(message.session);
      if (session == sessions_.end()) continue;
      for (v1::DesiredAttempt& attempt : *message.response.mutable_attempts()) {
        if (attempt.has_assignment())
          vault_.Unseal(*attempt.mutable_assignment()->mutable_job());
      }
      session->second.unsent = message.response.SerializeAsString();
      Flush(message.session);
    }
    for (const state::ClosedSession& closed : effects.closed) {
      const auto session = sessions_.find(closed.session);
      if (session != sessions_.end())
        session->second.call->Finish(closed.status);
    }
  }

 private:
  struct Session {
    std::shared_ptr<Call> call;
    // Each response is a whole state, so a slow agent gets only the latest.
    std::optional<std::string> unsent;
    bool writing = false;
    bool greeted = false;
  };

  // The next request is read only once the loop has taken this one.
  void ReadNext(state::SessionId id, const std::shared_ptr<Call>& call) {
    call->Read([this, id, call](const std::optional<std::string>& bytes) {
      if (!bytes) return call->Finish(absl::OkStatus());
      const auto request = std::make_shared<v1::SessionRequest>();
      if (const absl::Status parsed = Parse(*bytes, *request); !parsed.ok()) {
        return call->Finish(parsed);
      }
      engine_.Post([this, id, call, request](state::Lab& lab, Now now) {
        const auto session = sessions_.find(id);
        if (session == sessions_.end()) return;
        const absl::Status allowed = CheckHello(session->second, *request);
        if (!allowed.ok()) return call->Finish(allowed);
        lab.Receive(id, std::move(*request), now);
        // Posted for the next turn, because a read sends an HTTP/2 window
        // update, which should not delay the commit.
        engine_.Post(
            [this, id, call](state::Lab&, Now) { ReadNext(id, call); });
      });
    });
  }

  static absl::Status CheckHello(Session& session,
                                 const v1::SessionRequest& request) {
    if (std::exchange(session.greeted, true) == request.has_hello()) {
      return absl::InvalidArgumentError(
          "`hello` belongs in the first request of a session, and only there");
    }
    const Caller& caller = session.call->caller();
    if (request.has_hello() &&
        request.hello().machine() != caller.token.machine()) {
      return NotYours(caller, Quote(request.hello().machine()));
    }
    return absl::OkStatus();
  }

  void Flush(state::SessionId id) {
    Session& session = sessions_.at(id);
    if (session.writing || !session.unsent) return;
    session.writing = true;
    session.call->Write({*std::exchange(session.unsent, {})}, [this, id] {
      engine_.Post([this, id](state::Lab&, Now) {
        const auto written = sessions_.find(id);
        if (written == sessions_.end()) return;
        written->second.writing = false;
        Flush(id);
      });
    });
  }

  void End(state::SessionId id, state::Lab& lab, Now now) {
    const Session session = std::move(sessions_.extract(id).mapped());
    const std::string& machine = session.call->caller().token.machine();
    if (--streams_of_[machine] == 0) streams_of_.erase(machine);
    lab.Disconnect(id, now);
  }

  engine::Engine& engine_;
  const secrets::Vault& vault_;
  std::atomic<state::SessionId> last_id_ = 0;
  std::unordered_map<state::SessionId, Session> sessions_;
  std::unordered_map<std::string, int> streams_of_;
};

absl::StatusOr<v1::JoinResponse> Join(Components& components,
                                      const Sessions& sessions,
                                      const Caller& caller,
                                      const v1::JoinRequest& request) {
  RETURN_IF_ERROR(components.engine.Commit([&](state::Lab&, Now now) {
    RETURN_IF_ERROR(components.keyring.Join(
        caller, request, sessions.IsConnected(request.machine()), now.unix_ms));
    components.engine.Audit(caller, "Join", request.machine());
    return absl::OkStatus();
  }));
  return v1::JoinResponse();
}

absl::StatusOr<v1::GetBaselinesResponse> GetBaselines(
    Components& components, const Caller& caller,
    const v1::GetBaselinesRequest& request) {
  std::optional<state::HeldAttempt> attempt;
  history::Hardware hardware{.machine = caller.token.machine()};
  RETURN_IF_ERROR(components.engine.Read([&](state::Lab& lab,
                                             Now) -> absl::Status {
    attempt = lab.FindAttempt(request.id());
    if (!attempt || attempt->machine != hardware.machine) {
      return NotYours(caller, absl::StrCat("attempt ", request.id().attempt(),
                                           " of job ", request.id().job()));
    }
    hardware.device_model = attempt->device_model;
    ASSIGN_OR_RETURN(const auto machines, lab.Machines(hardware.machine));
    const auto& ids = attempt->assignment.devices();
    for (const v1::Device& device : machines.front().info().devices()) {
      if (!ids.empty() && device.id() == ids[0])
        hardware.driver = device.driver();
    }
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(
      v1::GetBaselinesResponse response,
      history::GetBaselines(components.store.database(), attempt->assignment,
                            hardware, request));
  RETURN_IF_ERROR(components.engine.Read([&](state::Lab& lab, Now) {
    components.lent_baselines.Lend(lab, hardware.machine, request.id(),
                                   response);
    return absl::OkStatus();
  }));
  return response;
}

}  // namespace

void AddAgentService(Router& router, Components& components) {
  const auto sessions =
      std::make_shared<Sessions>(components.engine, components.vault);
  components.engine.Listen(
      [sessions](state::Effects& effects) { sessions->Deliver(effects); });
  router.Add(v1::SessionRequest::descriptor(),
             [sessions](const auto& call) { sessions->Open(call); });
  router.Unary<v1::JoinRequest>(
      [&components, sessions](const Caller& caller, const auto& request) {
        return Join(components, *sessions, caller, request);
      });
  router.Unary<v1::GetBaselinesRequest>(With(components, GetBaselines));
}

}  // namespace samerig::server
