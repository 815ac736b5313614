#include "tests/unit/coordinator/service/state/lab_rig.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "common/rpc/protocol.h"

namespace samerig::state {

std::string Gpu(const std::string& id, const std::string& model,
                const std::string& more) {
  return absl::StrFormat(
      "devices { id: '%s' model: '%s' %s "
      "labels { key: 'gpu.vendor' value: 'nvidia' } "
      "labels { key: 'gpu.model' value: '%s' } } ",
      id, model, more, model);
}

std::string JobsNamed(const std::string& name, int count,
                      const std::string& more) {
  std::string jobs;
  for (int i = 1; i <= count; ++i) {
    absl::StrAppendFormat(
        &jobs, "jobs { name: '%s%s' target: 't' command { shell: 'x' } %s } ",
        name, count > 1 ? absl::StrCat(i) : "", more);
  }
  return jobs;
}

LabRig::LabRig(const LabOptions& options) : options_(options) { Restart(); }

void LabRig::Restart() {
  lab_ = std::make_unique<Lab>(options_, store.Load(), commits, now_);
  Settle();
}

void LabRig::Join(const std::string& key, const std::string& info,
                  const std::string& more) {
  Agent& agent = agents[key] = {};
  agent.hello.set_machine(key.substr(0, key.find('#')));
  agent.hello.set_instance(key);
  agent.hello.set_protocol(rpc::kAgentProtocol);
  agent.info =
      Proto<v1::MachineInfo>(info + " devices { id: 'cpu' model: 'Xeon' }");
  Reconnect(key, more);
}

void LabRig::Reconnect(const std::string& key, const std::string& more) {
  Agent& agent = agents.at(key);
  agent.session = ++last_session_;
  agent.sequence = 0;
  agent.alive = true;
  Report(key, more);
}

void LabRig::Kill(const std::string& key) {
  agents.at(key).alive = false;
  lab_->Disconnect(agents.at(key).session, now_);
  Settle();
}

v1::SessionRequest LabRig::RequestOf(Agent& agent,
                                     const std::string& more) const {
  v1::SessionRequest request;
  request.set_sequence(++agent.sequence);
  if (agent.sequence == 1) {
    *request.mutable_hello() = agent.hello;
    *request.mutable_machine() = agent.info;
  }
  if (agent.ends != absl::InfiniteDuration()) {
    request.set_seconds_left(absl::ToDoubleSeconds(agent.ends - now_.steady));
  }
  for (const v1::DesiredAttempt& held : agent.held) {
    v1::AttemptState& state = *request.add_attempts();
    *state.mutable_id() = held.id();
    *state.mutable_devices() = held.assignment().devices();
  }
  if (!more.empty()) request.MergeFrom(Proto<v1::SessionRequest>(more));
  if (request.has_seconds_left()) {
    agent.ends = now_.steady + absl::Seconds(request.seconds_left());
  }
  return request;
}

void LabRig::Report(const std::string& key, const std::string& more) {
  Agent& agent = agents.at(key);
  lab_->Receive(agent.session, RequestOf(agent, more), now_);
  Settle();
}

void LabRig::Send(const std::string& key, const std::string& event) {
  Agent& agent = agents.at(key);
  ASSERT_FALSE(agent.held.empty()) << key << " holds no job";
  v1::SessionRequest request = RequestOf(agent, "");
  v1::AttemptState& state = *request.mutable_attempts(0);
  v1::AttemptEvent& sent = *state.add_events();
  sent = Proto<v1::AttemptEvent>(event);
  if (sent.sequence() == 0) sent.set_sequence(agent.held[0].acknowledged() + 1);
  if (sent.has_outcome()) state.clear_devices();
  lab_->Receive(agent.session, request, now_);
  Settle();
}

void LabRig::Finish(const std::string& key, const std::string& outcome) {
  Send(key, absl::StrCat("outcome { ", outcome, " }"));
}

uint64_t LabRig::Submit(const std::string& spec, const std::string& owner) {
  const auto parsed = Proto<v1::BatchSpec>(spec);
  EXPECT_OK(ValidateBatch(parsed));
  PreparedBatch prepared(parsed);
  const auto response = lab_->Submit(owner, prepared, now_);
  EXPECT_OK(response);
  submitted = response.value_or(v1::SubmitResponse());
  Settle();
  return submitted.batch().id();
}

void LabRig::PassTime(absl::Duration time) {
  const absl::Duration end = now_.steady + time;
  while (now_.steady < end) {
    const absl::Duration step = std::min(absl::Seconds(1), end - now_.steady);
    now_.steady += step;
    now_.unix_ms += absl::ToInt64Milliseconds(step);
    for (auto& [key, agent] : agents) {
      if (agent.alive) lab_->Receive(agent.session, RequestOf(agent, ""), now_);
    }
    if (now_.steady >= lab_->NextDeadline()) lab_->Tick(now_);
    Settle();
  }
}

void LabRig::JumpAndTick(absl::Duration time) {
  now_.steady += time;
  now_.unix_ms += absl::ToInt64Milliseconds(time);
  lab_->Tick(now_);
  Settle();
}

void LabRig::Deliver(Agent& agent, const v1::SessionResponse& response) {
  std::vector<v1::DesiredAttempt> held(response.attempts().begin(),
                                       response.attempts().end());
  for (v1::DesiredAttempt& desired : held) {
    for (const v1::DesiredAttempt& old : agent.held) {
      if (old.id().seed() != desired.id().seed()) continue;
      *desired.mutable_assignment() = old.assignment();
    }
  }
  agent.held = std::move(held);
  agent.last = response;
  ++agent.responses;
}

void LabRig::Settle() {
  const Effects effects = lab_->TakeEffects();
  store.Commit(effects.changes);
  commits += effects.changes.empty() ? 0 : 1;
  quarantines.insert(quarantines.end(), effects.quarantines.begin(),
                     effects.quarantines.end());
  for (auto& [key, agent] : agents) {
    for (const AgentMessage& message : effects.messages) {
      if (agent.alive && message.session == agent.session) {
        Deliver(agent, message.response);
      }
    }
    for (const ClosedSession& closed : effects.closed) {
      if (closed.session == agent.session) agent.closed = closed.status;
    }
  }
}

std::string LabRig::Running(const std::string& key) const {
  std::string names;
  for (const v1::DesiredAttempt& held : agents.at(key).held) {
    absl::StrAppend(&names, names.empty() ? "" : " ",
                    held.assignment().job().name());
  }
  return names;
}

std::string LabRig::Why(uint64_t batch) const {
  const v1::WhyResponse why = lab_->Why(batch, now_);
  std::string lines;
  for (const v1::Waiting& waiting : why.waiting()) {
    absl::StrAppend(&lines, waiting.summary(), "\n");
    for (const v1::Waiting::PassedOver& passed : waiting.machines()) {
      absl::StrAppend(&lines, passed.machine(), " ", passed.reason(), "\n");
    }
  }
  return lines;
}

v1::Machine::State LabRig::StateOf(const std::string& name) const {
  const auto machines = lab_->Machines(name);
  return machines.ok() ? machines->front().state()
                       : v1::Machine::STATE_UNSPECIFIED;
}

}  // namespace samerig::state
