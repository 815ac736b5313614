#include "tests/sim/coordinator.h"

#include <absl/strings/match.h>

namespace samerig::sim {
namespace {

// Why() blames a short allocation when it finds no other reason to pass a
// machine over. No simulated agent has an allocation, so here that reason means
// that a job waits although a machine is free for it.
bool LeavesAMachineIdle(const v1::WhyResponse& why) {
  for (const v1::Waiting& waiting : why.waiting()) {
    for (const v1::Waiting::PassedOver& passed : waiting.machines()) {
      if (absl::StrContains(passed.reason(), "allocation")) return true;
    }
  }
  return false;
}

}  // namespace

Now Coordinator::Clock() const {
  return {world_.now() + steady_offset_,
          absl::ToInt64Milliseconds(absl::Hours(480'000) + world_.now() +
                                    wall_offset_)};
}

void Coordinator::Start() {
  if (up()) return;
  steady_offset_ = world_.Upto(absl::Hours(1));
  lab_ = std::make_unique<state::Lab>(options_, store_.Load(),
                                      world_.Below(UINT64_MAX), Clock());
  Tick(++generation_);
}

void Coordinator::Tick(uint64_t generation) {
  if (generation != generation_) return;
  Run([this, generation](state::Lab& lab, Now now) {
    lab.Tick(now);
    world_.Check(!world_.OneIn(10) || !LeavesAMachineIdle(lab.Why(0, now)),
                 "a machine was left idle");
    world_.After(lab.NextDeadline() - now.steady,
                 [this, generation] { Tick(generation); });
    return nullptr;
  });
}

void Coordinator::Crash() {
  if (committing_ && world_.OneIn(2)) Commit(pending_.front().effects.changes);
  ++generation_;
  lab_.reset();
  pending_.clear();
  backlog_.clear();
  committing_ = paused_ = false;
  while (!streams_.empty()) {
    Close(streams_.begin()->first, absl::UnavailableError("reset"));
  }
}

void Coordinator::Pause(absl::Duration time) {
  if (!up() || std::exchange(paused_, true)) return;
  world_.After(time, [this, generation = generation_] {
    if (generation != generation_) return;
    paused_ = false;
    for (const Call& call : std::exchange(backlog_, {})) Run(call);
  });
}

void Coordinator::Run(const Call& call) {
  if (!up()) return;
  if (paused_) return backlog_.push_back(call);
  std::function<void()> reply = call(*lab_, Clock());
  Send(lab_->TakeRepeatedAnswers(pending_.size()));
  pending_.push_back({lab_->TakeEffects(), std::move(reply)});
  DrainPending();
}

void Coordinator::Commit(const state::Changes& changes) {
  checker_.Committing(changes);
  store_.Commit(changes);
}

void Coordinator::Send(const std::vector<state::AgentMessage>& messages) {
  for (const state::AgentMessage& message : messages) {
    const auto open = streams_.find(message.session);
    if (open == streams_.end()) continue;
    open->second->down.Send(
        [stream = open->second, response = message.response] {
          stream->on_response(response);
        });
  }
}

void Coordinator::DrainPending() {
  while (!pending_.empty() && pending_.front().effects.changes.empty()) {
    const Pending done = std::move(pending_.front());
    pending_.pop_front();
    Send(done.effects.messages);
    for (const state::ClosedSession& closed : done.effects.closed) {
      Close(closed.session, closed.status);
    }
    if (done.reply) done.reply();
  }
  if (pending_.empty() || std::exchange(committing_, true)) return;
  const absl::Duration latency =
      world_.Upto(world_.OneIn(20) ? absl::Seconds(2) : absl::Milliseconds(20));
  world_.After(latency, [this, generation = generation_] {
    if (generation != generation_) return;
    Commit(std::exchange(pending_.front().effects.changes, {}));
    committing_ = false;
    DrainPending();
  });
}

void Coordinator::Close(state::SessionId session, const absl::Status& status) {
  const auto open = streams_.extract(session);
  if (open.empty()) return;
  open.mapped()->down.Send(
      [stream = open.mapped(), status] { stream->on_close(status); });
}

void Coordinator::Receive(const std::shared_ptr<Stream>& stream,
                          v1::SessionRequest request) {
  if (stream->session == 0) {
    stream->session = ++last_session_;
    streams_[stream->session] = stream;
    if (!up()) Close(stream->session, absl::UnavailableError("refused"));
  }
  if (!streams_.contains(stream->session)) return;
  if (shim) shim(request);
  Run([session = stream->session, request = std::move(request)](state::Lab& lab,
                                                                Now now) {
    lab.Receive(session, request, now);
    return nullptr;
  });
}

void Coordinator::HangUp(const std::shared_ptr<Stream>& stream) {
  if (streams_.erase(stream->session) == 0) return;
  Run([session = stream->session](state::Lab& lab, Now now) {
    lab.Disconnect(session, now);
    return nullptr;
  });
}

}  // namespace samerig::sim
