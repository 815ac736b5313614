#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "common/base/install.h"
#include "coordinator/service/history/past_batches.h"
#include "coordinator/service/server/services.h"

namespace samerig::server {
namespace {

constexpr uint32_t kMaxAuditEntries = 20'000;

// Runs an admin's change, and commits it with its entry in the audit log.
template <typename Response>
absl::StatusOr<Response> Change(Components& components, const Caller& caller,
                                const std::string& action,
                                const std::string& detail,
                                engine::Engine::Step step) {
  RETURN_IF_ERROR(components.engine.Commit([&](state::Lab& lab, Now now) {
    RETURN_IF_ERROR(step(lab, now));
    components.engine.Audit(caller, action, detail);
    return absl::OkStatus();
  }));
  return Response();
}

absl::StatusOr<v1::IdentifyResponse> Identify(Components& components,
                                              const Caller& caller,
                                              const v1::IdentifyRequest&) {
  v1::IdentifyResponse response;
  *response.mutable_token() = caller.token;
  response.set_version(Version());
  response.set_dashboard_url(components.dashboard_url);
  return response;
}

absl::StatusOr<v1::ListMachinesResponse> ListMachines(
    Components& components, const Caller&,
    const v1::ListMachinesRequest& request) {
  ASSIGN_OR_RETURN(auto machines, ReadMachines(components, request.name()));
  v1::ListMachinesResponse response;
  for (v1::Machine& machine : machines) {
    *response.add_machines() = std::move(machine);
  }
  return response;
}

absl::StatusOr<v1::LabelMachineResponse> Label(
    Components& components, const Caller& caller,
    const v1::LabelMachineRequest& request) {
  std::string detail = request.name();
  for (const auto& label : request.set()) {
    absl::StrAppend(&detail, " ", label.first, "=", label.second);
  }
  for (const std::string& key : request.unset()) {
    absl::StrAppend(&detail, " -", key);
  }
  return Change<v1::LabelMachineResponse>(
      components, caller, "LabelMachine", detail,
      [&](state::Lab& lab, Now now) { return lab.Label(request, now); });
}

absl::StatusOr<v1::DrainMachineResponse> Drain(
    Components& components, const Caller& caller,
    const v1::DrainMachineRequest& request) {
  return Change<v1::DrainMachineResponse>(
      components, caller, "DrainMachine",
      absl::StrCat(request.name(), request.reason().empty() ? "" : ": ",
                   request.reason()),
      [&](state::Lab& lab, Now now) {
        return lab.Drain(request.name(), request.reason(), now);
      });
}

absl::StatusOr<v1::ResumeMachineResponse> Resume(
    Components& components, const Caller& caller,
    const v1::ResumeMachineRequest& request) {
  return Change<v1::ResumeMachineResponse>(
      components, caller, "ResumeMachine", request.name(),
      [&](state::Lab& lab, Now now) {
        return lab.Resume(request.name(), now);
      });
}

absl::StatusOr<v1::RemoveMachineResponse> Remove(
    Components& components, const Caller& caller,
    const v1::RemoveMachineRequest& request) {
  return Change<v1::RemoveMachineResponse>(
      components, caller, "RemoveMachine", request.name(),
      [&](state::Lab& lab, Now now) {
        const absl::Status removed = lab.Remove(request.name(), now);
        // An agent may have joined and never connected, and so has a token but
        // no machine.
        const bool joined = components.keyring.Forget(
            access::Keyring::MachineToken(request.name()));
        return joined ? absl::OkStatus() : removed;
      });
}

absl::StatusOr<v1::CreateTokenResponse> CreateToken(
    Components& components, const Caller& caller,
    const v1::CreateTokenRequest& request) {
  std::string secret;
  ASSIGN_OR_RETURN(auto response,
                   Change<v1::CreateTokenResponse>(
                       components, caller, "CreateToken",
                       absl::StrCat(request.name(), ", role ",
                                    access::RoleName(request.role())),
                       [&](state::Lab&, Now now) -> absl::Status {
                         ASSIGN_OR_RETURN(secret, components.keyring.Create(
                                                      request, now.unix_ms));
                         return absl::OkStatus();
                       }));
  response.set_token(components.token_line(secret));
  return response;
}

absl::StatusOr<v1::ListTokensResponse> ListTokens(
    Components& components, const Caller&, const v1::ListTokensRequest&) {
  v1::ListTokensResponse response;
  for (v1::TokenInfo& token : components.keyring.List()) {
    *response.add_tokens() = std::move(token);
  }
  return response;
}

absl::StatusOr<v1::RevokeTokenResponse> RevokeToken(
    Components& components, const Caller& caller,
    const v1::RevokeTokenRequest& request) {
  auto response = Change<v1::RevokeTokenResponse>(
      components, caller, "RevokeToken", request.name(), [&](state::Lab&, Now) {
        return components.keyring.Revoke(request.name());
      });
  components.end_invalid_calls();
  return response;
}

absl::StatusOr<v1::ReadAuditLogResponse> ReadAuditLog(
    Components& components, const Caller&,
    const v1::ReadAuditLogRequest& request) {
  // Wait for the latest entries to be committed. If the store is failing,
  // return the older ones anyway.
  components.engine.Commit([](state::Lab&, Now) { return absl::OkStatus(); })
      .IgnoreError();
  const uint32_t limit = request.limit() == 0 ? 100 : request.limit();
  ASSIGN_OR_RETURN(auto entries, components.store.ReadAudit(
                                     std::min(limit, kMaxAuditEntries)));
  v1::ReadAuditLogResponse response;
  for (v1::AuditEntry& entry : entries)
    *response.add_entries() = std::move(entry);
  return response;
}

}  // namespace

absl::StatusOr<std::vector<v1::Machine>> ReadMachines(Components& components,
                                                      const std::string& name) {
  std::vector<v1::Machine> machines;
  RETURN_IF_ERROR(
      components.engine.Read([&](state::Lab& lab, Now) -> absl::Status {
        ASSIGN_OR_RETURN(machines, lab.Machines(name));
        return absl::OkStatus();
      }));
  // Skip the calibrations if the store is failing, since that is when an admin
  // needs the list most.
  if (!components.engine.Health().ok()) return machines;
  ASSIGN_OR_RETURN(auto calibrations,
                   history::ReadCalibrations(components.store.database()));
  for (v1::Machine& machine : machines) {
    const std::vector<v1::Calibration>& own = calibrations[machine.name()];
    machine.mutable_calibrations()->Assign(own.begin(), own.end());
  }
  return machines;
}

void AddLabService(Router& router, Components& components) {
  router.Unary<v1::IdentifyRequest>(With(components, Identify));
  router.Unary<v1::ListMachinesRequest>(With(components, ListMachines));
  router.Unary<v1::LabelMachineRequest>(With(components, Label));
  router.Unary<v1::DrainMachineRequest>(With(components, Drain));
  router.Unary<v1::ResumeMachineRequest>(With(components, Resume));
  router.Unary<v1::RemoveMachineRequest>(With(components, Remove));
  router.Unary<v1::CreateTokenRequest>(With(components, CreateToken));
  router.Unary<v1::ListTokensRequest>(With(components, ListTokens));
  router.Unary<v1::RevokeTokenRequest>(With(components, RevokeToken));
  router.Unary<v1::ReadAuditLogRequest>(With(components, ReadAuditLog));
}

}  // namespace samerig::server
