#include "tests/sim/host.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "common/rpc/protocol.h"

namespace samerig::sim {
namespace {

bool ShareADevice(const v1::Assignment& a, const v1::Assignment& b) {
  return a.devices(0) == "cpu" || b.devices(0) == "cpu" ||
         absl::c_find_first_of(a.devices(), b.devices()) != a.devices().end();
}

}  // namespace

absl::Status FakeSpool::Begin(const v1::AttemptId& id) {
  if (full) return absl::ResourceExhaustedError("the disk is full");
  files_[MarkOf(id)].attempt.id = id;
  return absl::OkStatus();
}

absl::Status FakeSpool::Append(const v1::AttemptId& id,
                               const v1::AttemptEvent& event) {
  if (full) return absl::ResourceExhaustedError("the disk is full");
  files_.at(MarkOf(id)).attempt.events.push_back(event);
  return absl::OkStatus();
}

void FakeSpool::Sync(const v1::AttemptId& id) {
  const auto file = files_.find(MarkOf(id));
  if (file == files_.end()) return;
  file->second.synced = file->second.attempt.events.size();
}

void FakeSpool::Forget(const v1::AttemptId& id) {
  checker_.Forgetting(id);
  files_.erase(MarkOf(id));
}

std::vector<core::SpooledAttempt> FakeSpool::Recover() const {
  std::vector<core::SpooledAttempt> attempts;
  attempts.reserve(files_.size());
  for (const auto& [mark, file] : files_) attempts.push_back(file.attempt);
  return attempts;
}

void FakeSpool::LosePower(World& world) {
  for (auto& [mark, file] : files_) {
    std::vector<v1::AttemptEvent>& events = file.attempt.events;
    file.synced += world.Below(events.size() - file.synced + 1);
    events.resize(std::max(file.synced, 0));
  }
  std::erase_if(files_,
                [](const auto& file) { return file.second.synced < 0; });
}

void Host::Boot() {
  if (agent_ != nullptr) return;
  v1::Hello hello;
  hello.set_machine(name_);
  hello.set_protocol(rpc::kAgentProtocol);
  hello.set_instance(absl::StrCat(world_.Below(UINT64_MAX)));
  core::Executor& executor = *this;
  agent_ =
      std::make_unique<core::Agent>(hello, spool_, executor, spool_.Recover());
  agent_->SetMachine(info_);
  Later({}, [this] { Connect(); });
}

void Host::Kill() {
  HangUp();
  ++generation_;
  agent_.reset();
  processes_.clear();
  next_heartbeat_ = {};
  world_.After(world_.Upto(absl::Seconds(world_.OneIn(4) ? 25 : 1)), [this] {
    if (supervised) Boot();
  });
}

void Host::LosePower() {
  if (stream_ != nullptr) stream_->up.Cut();
  Kill();
  spool_.LosePower(world_);
}

void Host::Terminate() {
  Later({}, [this] { agent_->Leave(); });
  Later(world_.Upto(absl::Seconds(3)), [this] { Kill(); });
}

void Host::Partition(absl::Duration time) {
  cut_off_until_ = std::max(cut_off_until_, world_.now() + time);
  if (stream_ == nullptr) return;
  stream_->up.Stall(cut_off_until_);
  stream_->down.Stall(cut_off_until_);
  if (world_.OneIn(2)) return;
  // The agent gives up on the stream, and the coordinator may never hear so.
  if (world_.OneIn(2)) stream_->up.Cut();
  Later(world_.Upto(time), [this, stream = stream_] {
    if (stream == stream_) Drop();
  });
}

void Host::SetHealth(v1::Device::Health health) {
  info_.mutable_devices()->rbegin()->set_health(health);
  Later({}, [this] { agent_->SetMachine(info_); });
}

void Host::Later(absl::Duration delay, std::function<void()> action) {
  if (agent_ == nullptr) return;
  world_.After(delay,
               [this, generation = generation_, action = std::move(action)] {
                 if (generation == generation_) action();
                 if (generation == generation_) SendRequests();
               });
}

void Host::Start(const v1::Assignment& assignment) {
  coordinator_.checker().Starting(assignment);
  for (const auto& [mark, other] : processes_) {
    world_.Check(
        info_.job_per_gpu() && !ShareADevice(assignment, other.assignment),
        "a device was shared");
  }
  const std::string mark = MarkOf(assignment.id());
  processes_[mark].assignment = assignment;
  Later(world_.Upto(absl::Seconds(3)), [this, mark] { Step(mark); });
}

void Host::Stop(const v1::AttemptId& id) {
  processes_.at(MarkOf(id)).stopping = true;
}

void Host::Step(const std::string& mark) {
  Process& process = processes_.at(mark);
  const v1::AttemptId id = process.assignment.id();
  if (process.stopping || world_.OneIn(3)) {
    v1::AttemptOutcome outcome = OutcomeOf(process);
    processes_.erase(mark);
    agent_->Finish(id, std::move(outcome));
    return;
  }
  v1::AttemptEvent event;
  event.mutable_log()->set_data(mark);
  ++process.events;
  agent_->Record(id, std::move(event));
  Later(world_.Upto(absl::Seconds(3)), [this, mark] { Step(mark); });
}

v1::AttemptOutcome Host::OutcomeOf(const Process& process) {
  v1::AttemptOutcome outcome;
  outcome.set_seconds(1 + process.events);
  outcome.set_launches(process.events);
  if (process.stopping) {
    outcome.mutable_lab_fault()->set_kind(v1::Failure::KIND_LOST);
  } else if (world_.OneIn(15)) {
    outcome.mutable_lab_fault()->set_kind(v1::Failure::KIND_DEVICE);
  } else if (world_.OneIn(30)) {
    outcome.add_failures()->set_kind(v1::Failure::KIND_EXIT);
  } else {
    v1::Result& result = *outcome.add_results();
    result.set_benchmark(MarkOf(process.assignment.id()));
    result.set_gates(true);
    outcome.set_wants_time(process.assignment.has_grant_seconds() &&
                           world_.OneIn(3));
  }
  return outcome;
}

void Host::Connect() {
  if (world_.now() < cut_off_until_) {
    return Later(cut_off_until_ - world_.now(), [this] { Connect(); });
  }
  stream_ = std::make_shared<Stream>(world_);
  stream_->on_response =
      [this, stream = stream_.get()](const v1::SessionResponse& response) {
        if (stream != stream_.get()) return;
        agent_->Receive(response);
        SendRequests();
      };
  stream_->on_close = [this,
                       stream = stream_.get()](const absl::Status& status) {
    if (stream != stream_.get()) return;
    if (absl::IsUnavailable(status)) return Drop();
    if (absl::IsAlreadyExists(status)) ++world_.counts["twins refused"];
    Kill();
  };
  agent_->Connected();
}

void Host::Drop() {
  HangUp();
  agent_->Disconnected();
  Later(world_.Upto(absl::Seconds(2)), [this] { Connect(); });
}

void Host::HangUp() {
  const std::shared_ptr<Stream> stream = std::exchange(stream_, nullptr);
  if (stream == nullptr) return;
  stream->up.Send([this, stream] { coordinator_.HangUp(stream); });
}

void Host::SendRequests() {
  if (stream_ == nullptr) return;
  while (auto request = agent_->NextRequest(world_.now())) {
    stream_->up.Send([this, stream = stream_, sent = *std::move(request)] {
      coordinator_.Receive(stream, sent);
    });
  }
  if (next_heartbeat_ <= world_.now() ||
      agent_->heartbeat_due() < next_heartbeat_) {
    next_heartbeat_ = agent_->heartbeat_due();
    Later(next_heartbeat_ - world_.now(), [] {});
  }
}

}  // namespace samerig::sim
