// The coordinator's side of the protocol in agent.proto.
#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <cmath>

#include "common/base/quantity.h"
#include "common/rpc/protocol.h"
#include "coordinator/service/state/machines.h"

namespace samerig::state {
namespace {

constexpr int kMaxDevices = 256;
constexpr size_t kMaxInfoBytes = size_t{1} << 20;
constexpr int kMaxCachedTrees = 10'000;
constexpr size_t kMaxHeldRequests = 64;
// After this many heartbeats of silence, a SecondSession takes over, and a
// machine gets no new work, respectively.
constexpr int kHeartbeatsToTakeOver = 2;
constexpr int kHeartbeatsToQuiet = 3;
// What a dying agent sent may arrive this long after its successor's hello.
constexpr absl::Duration kLateMessageWindow = absl::Seconds(1);
constexpr absl::Duration kSecondSessionHeartbeat = absl::Milliseconds(500);

absl::Status CheckRequest(const v1::SessionRequest& request) {
  if (request.hello().protocol() > rpc::kAgentProtocol) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the agent speaks protocol %d, and this coordinator speaks %d; upgrade "
        "the coordinator",
        request.hello().protocol(), rpc::kAgentProtocol));
  }
  if (request.has_hello() &&
      (request.hello().machine().empty() || !request.has_machine())) {
    return absl::InvalidArgumentError(
        "the first request must name and describe the machine");
  }
  if (request.machine().devices_size() > kMaxDevices ||
      request.machine().ByteSizeLong() > kMaxInfoBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a machine may have %d devices, and its description %s",
                        kMaxDevices, FormatBytes(kMaxInfoBytes)));
  }
  return absl::OkStatus();
}

absl::Status NameTaken(const Machine& machine) {
  return absl::AlreadyExistsError(absl::StrFormat(
      "another agent is connected under the name %s, from the host %s; give "
      "this one its own --name and its own --data folder",
      machine.record.name(), machine.record.info().fingerprint().host()));
}

// An agent with an older protocol would judge results by an older method.
bool IsOutdated(const Machine& machine) {
  return machine.hello.protocol() < rpc::kAgentProtocol;
}

bool IsQuarantined(const v1::MachineInfo& info, const std::string& id) {
  return absl::c_any_of(info.devices(), [&](const v1::Device& device) {
    return device.id() == id &&
           device.health() == v1::Device::HEALTH_QUARANTINED;
  });
}

}  // namespace

void Machines::Receive(SessionId session, v1::SessionRequest request) {
  const auto known = sessions_.find(session);
  if (known == sessions_.end() && !request.has_hello()) return;
  if (absl::Status status = CheckRequest(request); !status.ok()) {
    Disconnect(session);
    context_.effects.closed.push_back({session, std::move(status)});
    return;
  }
  if (known == sessions_.end()) return Open(session, std::move(request));
  Machine& machine = *known->second;
  if (session == machine.session) return Apply(machine, std::move(request));
  machine.second_session->requests.push_back(std::move(request));
  if (machine.second_session->requests.size() > kMaxHeldRequests) {
    Close(session, absl::UnavailableError(
                       "the machine's earlier session has not ended yet"));
    machine.second_session.reset();
  }
}

void Machines::Open(SessionId session, v1::SessionRequest request) {
  Machine& machine = machines_[request.hello().machine()];
  machine.record.set_name(request.hello().machine());
  const absl::Status replaced =
      absl::UnavailableError("a newer session has replaced this one");
  if (machine.session != 0) {
    if (request.hello().instance() != machine.hello.instance()) {
      return HoldSecondSession(machine, session, std::move(request));
    }
    if (session < machine.session) {
      context_.effects.closed.push_back({session, replaced});
      return;
    }
    Close(machine.session, replaced);
  }
  Accept(machine, session, std::move(request));
}

void Machines::HoldSecondSession(Machine& machine, SessionId session,
                                 v1::SessionRequest request) {
  if (machine.second_session) {
    Close(machine.second_session->session,
          absl::UnavailableError("another start of the agent has connected"));
  }
  sessions_[session] = &machine;
  machine.second_session = {session, context_.now.steady, {}};
  machine.second_session->requests.push_back(std::move(request));
  unanswered_.insert(machine.record.name());
  CheckSilence(machine);
}

void Machines::Accept(Machine& machine, SessionId session,
                      v1::SessionRequest request) {
  if (machine.session == 0) {
    context_.effects.notices.push_back(
        absl::StrCat("machine ", machine.record.name(), " is online"));
  }
  sessions_[session] = &machine;
  machine.session = session;
  machine.hello = request.hello();
  machine.last_request = machine.last_response = 0;
  machine.quiet = machine.leaving = false;
  machine.record.set_pool(machine.hello.pool());
  SetInfo(machine, std::move(*request.mutable_machine()));
  request.clear_machine();
  if (IsOutdated(machine)) LoseAll(machine, "its agent is too old");
  if (schedule::Pool* pool = PoolOf(machine)) {
    pool->Joined(machine.hello.allocation(), machine.record.info());
  }
  if (!request.has_seconds_left()) {
    context_.scheduler.fleet().SetTimeLeft(
        machine.record.name(), absl::InfiniteDuration(), context_.now.steady);
  }
  request.set_sequence(std::max<uint64_t>(request.sequence(), 1));
  Apply(machine, std::move(request));
}

void Machines::Close(SessionId session, absl::Status status) {
  if (sessions_.erase(session) == 0) return;
  context_.effects.closed.push_back({session, std::move(status)});
}

void Machines::Disconnect(SessionId session) {
  const auto known = sessions_.find(session);
  if (known == sessions_.end()) return;
  Machine& machine = *known->second;
  sessions_.erase(known);
  if (session != machine.session) {
    machine.second_session.reset();
  } else if (machine.leaving) {
    // A leaving agent has stopped its jobs, so do not wait for their leases to
    // expire.
    LoseAll(machine, "the agent left");
    GoOffline(machine, "its agent left");
  } else {
    GoOffline(machine, "its connection ended");
  }
}

void Machines::GoOffline(Machine& machine, const std::string& why) {
  context_.effects.notices.push_back(
      absl::StrCat("machine ", machine.record.name(), " is offline: ", why));
  machine.session = 0;
  Save(machine);
  if (!machine.second_session) return;
  SecondSession successor =
      *std::exchange(machine.second_session, std::nullopt);
  for (v1::SessionRequest& request : successor.requests) {
    if (machine.session == 0) {
      Accept(machine, successor.session, std::move(request));
    } else {
      Apply(machine, std::move(request));
    }
  }
}

void Machines::SetInfo(Machine& machine, v1::MachineInfo info) {
  if (IsOutdated(machine)) {
    info.set_blocked(
        absl::StrFormat("its agent speaks protocol %d, and the coordinator %d; "
                        "upgrade samerig-agent there",
                        machine.hello.protocol(), rpc::kAgentProtocol));
  }
  for (const v1::Device& device : info.devices()) {
    if (device.health() == v1::Device::HEALTH_QUARANTINED &&
        !IsQuarantined(machine.record.info(), device.id())) {
      context_.effects.quarantines.push_back(
          {machine.record.name(), device.id(), device.reason()});
    }
  }
  *machine.record.mutable_info() = std::move(info);
  Save(machine);
}

void Machines::Apply(Machine& machine, v1::SessionRequest request) {
  if (request.sequence() <= machine.last_request) return;
  const std::string& name = machine.record.name();
  const Now now = context_.now;
  machine.last_request = request.sequence();
  machine.last_heard = now.steady;
  machine.record.set_last_seen_ms(now.unix_ms);
  unanswered_.insert(name);
  maybe_repeated_.insert(name);
  if (machine.second_session &&
      now.steady - machine.second_session->since >= kLateMessageWindow) {
    context_.effects.notices.push_back(
        absl::StrCat("a second agent named ", name, " was refused"));
    Close(machine.second_session->session, NameTaken(machine));
    machine.second_session.reset();
  }
  if (machine.quiet || machine.leaving != request.leaving()) {
    machine.quiet = false;
    machine.leaving = request.leaving();
    Publish(machine);
  }
  if (request.has_machine() &&
      !google::protobuf::util::MessageDifferencer::Equals(
          request.machine(), machine.record.info())) {
    SetInfo(machine, std::move(*request.mutable_machine()));
  }
  schedule::Fleet& fleet = context_.scheduler.fleet();
  if (request.has_cached()) {
    const auto& trees = request.cached().digests();
    fleet.SetCached(name,
                    {trees.begin(),
                     trees.begin() + std::min(trees.size(), kMaxCachedTrees)});
  }
  if (request.has_seconds_left() && !std::isnan(request.seconds_left())) {
    fleet.SetTimeLeft(name, absl::Seconds(request.seconds_left()), now.steady);
  }
  Reconcile(machine, request);
  PublishOccupancy(machine);
}

void Machines::Reconcile(Machine& machine, v1::SessionRequest& request) {
  const std::string& name = machine.record.name();
  std::set<uint64_t> present;
  machine.stopping.clear();
  for (v1::AttemptState& state : *request.mutable_attempts()) {
    Job* job = jobs_.FindRunning(state.id());
    bool runs = job != nullptr && job->attempt_state->record.machine() == name;
    if (runs) {
      job->attempt_state->reported = true;
      job->attempt_state->same_agent =
          job->attempt_state->bookkeeping.instance() ==
          machine.hello.instance();
      present.insert(job->id);
    }
    for (v1::AttemptEvent& event : *state.mutable_events()) {
      runs = runs && jobs_.Record(*job, std::move(event));
    }
    if (!runs) {
      machine.stopping.insert(machine.stopping.end(), state.devices().begin(),
                              state.devices().end());
    }
  }
  // An attempt that the agent does not report may still be on its way there.
  // But one that the agent reported before, or that was given to an earlier
  // agent process, may have run, and counts as lost.
  for (const auto& [id, job] : HeldJobs(jobs_.HeldBy(name))) {
    if (present.contains(id)) continue;
    if (job->attempt_state->bookkeeping.instance() !=
        machine.hello.instance()) {
      jobs_.Lose(*job, "the agent restarted");
    } else if (job->attempt_state->reported) {
      jobs_.Lose(*job, "the agent no longer holds it");
    }
  }
}

absl::Duration Machines::Silence(const Machine& machine) const {
  return context_.now.steady - std::max(machine.last_heard, listening_since_);
}

bool Machines::LeaseIsOver(const Machine& machine) const {
  return Silence(machine) >= context_.options.lease &&
         context_.now.steady >= grace_ends_;
}

void Machines::CheckSilence(Machine& machine) {
  const LabOptions& options = context_.options;
  const absl::Duration silence = Silence(machine);
  if (silence <= options.heartbeat) return;
  if (machine.second_session &&
      silence > kHeartbeatsToTakeOver * options.heartbeat) {
    Close(machine.session, NameTaken(machine));
    GoOffline(machine, "another start of its agent takes over");
    return;
  }
  if (machine.session != 0 && !machine.quiet &&
      silence > kHeartbeatsToQuiet * options.heartbeat) {
    machine.quiet = true;
    Publish(machine);
  }
  if (!LeaseIsOver(machine)) return;
  const size_t held = jobs_.HeldBy(machine.record.name()).size();
  if (held == 0 && machine.session == 0) return;
  const std::string why =
      absl::StrCat("the machine was silent for ", HumanDuration(silence));
  context_.totals.leases_expired += held;
  LoseAll(machine, why);
  if (machine.session != 0) {
    Close(machine.session, absl::UnavailableError(why));
    GoOffline(machine, why);
  }
}

void Machines::Tick() {
  std::vector<Machine*> gone;
  for (auto& [name, machine] : machines_) {
    CheckSilence(machine);
    if (machine.session == 0 && !machine.record.pool().empty() &&
        (machine.leaving || LeaseIsOver(machine))) {
      gone.push_back(&machine);
    }
  }
  for (Machine* machine : gone) Forget(*machine, "its allocation ended");
}

SentState Machines::StateToSend(const Machine& machine) const {
  SentState sent = {.session = machine.session,
                    .resume_count = machine.record.resume_count(),
                    .has_second_session = machine.second_session.has_value()};
  for (const auto& [id, job] : jobs_.HeldBy(machine.record.name())) {
    sent.attempts.emplace_back(id, job->attempt_state->record.attempt(),
                               job->attempt_state->last_event);
  }
  return sent;
}

std::vector<AgentMessage> Machines::TakeRepeatedAnswers(size_t unsent) {
  std::vector<AgentMessage> answers;
  std::erase_if(maybe_repeated_, [&](const std::string& name) {
    const auto found = machines_.find(name);
    if (found == machines_.end()) return true;
    Machine& machine = found->second;
    if (machine.session == 0 || unsaved_.contains(name) ||
        StateToSend(machine) != machine.sent) {
      return true;
    }
    // The response that this would repeat is still waiting for its commit, and
    // must be sent first.
    if (machine.sent_in_flush + unsent > flushes_) return false;
    unanswered_.erase(name);
    answers.push_back({machine.session, Respond(machine)});
    return true;
  });
  return answers;
}

v1::SessionResponse Machines::Respond(Machine& machine) {
  v1::SessionResponse response;
  response.set_sequence(++machine.last_response);
  response.set_resume_count(machine.record.resume_count());
  response.set_heartbeat_seconds(absl::ToDoubleSeconds(
      machine.second_session
          ? std::min(kSecondSessionHeartbeat, context_.options.heartbeat)
          : context_.options.heartbeat));
  for (const auto& [id, job] : jobs_.HeldBy(machine.record.name())) {
    v1::DesiredAttempt& desired = *response.add_attempts();
    *desired.mutable_id() = job->attempt();
    desired.set_acknowledged(job->attempt_state->last_event);
    if (!job->attempt_state->reported) {
      *desired.mutable_assignment() = Jobs::AssignmentOf(*job);
    }
  }
  return response;
}

}  // namespace samerig::state
