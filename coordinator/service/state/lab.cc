#include "coordinator/service/state/lab.h"

#include <absl/algorithm/container.h>

#include <algorithm>

#include "coordinator/service/state/context.h"
#include "coordinator/service/state/jobs.h"
#include "coordinator/service/state/machines.h"

namespace samerig::state {
namespace {

constexpr absl::Duration kTick = absl::Seconds(1);
// The tick while many jobs are being ended in parts. The pause lets the commits
// keep up.
constexpr absl::Duration kShortTick = absl::Milliseconds(10);

// Clamps the options, for example so that several heartbeats fit in a lease,
// however short that is.
LabOptions Consistent(LabOptions options) {
  options.heartbeat = std::min(options.heartbeat, options.lease / 5);
  options.max_attempts = std::max(options.max_attempts, 3U);
  options.ageing = std::max(options.ageing, absl::Milliseconds(1));
  return options;
}

schedule::Policy PolicyOf(const LabOptions& options) {
  return {options.ageing, options.usage_half_life, options.unschedulable_wait,
          options.unavailable_wait};
}

std::map<std::string, schedule::Pool> PoolsOf(const LabOptions& options) {
  std::map<std::string, schedule::Pool> pools;
  for (const schedule::PoolSpec& spec : options.pools) {
    pools.emplace(spec.name, spec);
  }
  return pools;
}

// Tells the scheduler and the log how each pool stands.
void PublishPools(Context& context) {
  for (auto& [name, pool] : context.pools) {
    context.scheduler.fleet().SetHost(pool.AsHost(context.now.steady));
    for (const std::string& failure : pool.TakeFailures()) {
      context.effects.notices.push_back("pool " + name + ": " + failure);
    }
  }
}

size_t WaitingFor(const Context& context, const std::string& pool) {
  return context.scheduler.CountWaitingFor(schedule::Pool::HostName(pool));
}

}  // namespace

struct Lab::Parts {
  // The scope of one event. The constructor sets the time, and the destructor
  // starts every job that can start.
  class Event {
   public:
    Event(Parts& parts, Now now) : parts_(parts) {
      parts.context.now = now;
      if (now.steady > parts.next_tick + parts.context.options.heartbeat) {
        parts.machines.ForgiveSilence();
      }
    }
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;
    ~Event() { parts_.machines.Dispatch(); }

   private:
    Parts& parts_;
  };

  Parts(const LabOptions& options, Snapshot& snapshot, uint64_t seed, Now now)
      : context{options,
                now,
                schedule::Scheduler(PolicyOf(options)),
                std::mt19937_64(seed),
                PoolsOf(options),
                {},
                {}},
        jobs(context, snapshot),
        machines(context, jobs, std::move(snapshot.machines)),
        next_tick(now.steady) {}

  Context context;
  Jobs jobs;
  state::Machines machines;
  absl::Duration next_tick;
};

Lab::Lab(const LabOptions& options, Snapshot snapshot, uint64_t seed, Now now)
    : parts_(
          std::make_unique<Parts>(Consistent(options), snapshot, seed, now)) {
  Tick(now);
}

Lab::~Lab() = default;

absl::StatusOr<v1::SubmitResponse> Lab::Submit(const std::string& owner,
                                               PreparedBatch& batch, Now now) {
  const Parts::Event event(*parts_, now);
  return parts_->jobs.Submit(owner, batch);
}

std::optional<v1::Batch> Lab::Cancel(uint64_t batch, const std::string& reason,
                                     Now now) {
  const Parts::Event event(*parts_, now);
  return parts_->jobs.Cancel(batch, reason);
}

void Lab::Receive(SessionId session, v1::SessionRequest request, Now now) {
  const Parts::Event event(*parts_, now);
  parts_->machines.Receive(session, std::move(request));
}

void Lab::Disconnect(SessionId session, Now now) {
  const Parts::Event event(*parts_, now);
  parts_->machines.Disconnect(session);
}

void Lab::Tick(Now now) {
  const Parts::Event event(*parts_, now);
  parts_->next_tick =
      now.steady + std::min(kTick, parts_->context.options.heartbeat);
  PublishPools(parts_->context);
  parts_->machines.Tick();
  parts_->machines.Dispatch();
  parts_->jobs.ForgetOld();
  if (parts_->jobs.EndOverdue()) parts_->next_tick = now.steady + kShortTick;
}

absl::Duration Lab::NextDeadline() const { return parts_->next_tick; }

absl::Status Lab::Label(const v1::LabelMachineRequest& request, Now now) {
  const Parts::Event event(*parts_, now);
  return parts_->machines.Label(request);
}

absl::Status Lab::Drain(const std::string& machine, const std::string& reason,
                        Now now) {
  const Parts::Event event(*parts_, now);
  return parts_->machines.Drain(machine, reason);
}

absl::Status Lab::Resume(const std::string& machine, Now now) {
  const Parts::Event event(*parts_, now);
  return parts_->machines.Resume(machine);
}

absl::Status Lab::Remove(const std::string& machine, Now now) {
  const Parts::Event event(*parts_, now);
  return parts_->machines.Remove(machine);
}

bool Lab::PoolNeedsReview(const std::string& pool) const {
  const Context& context = parts_->context;
  return context.pools.at(pool).NeedsReview(WaitingFor(context, pool));
}

schedule::PoolOrders Lab::ReviewPool(
    const std::string& pool,
    const absl::StatusOr<std::vector<schedule::Allocation>>& listing, Now now) {
  const Parts::Event event(*parts_, now);
  Context& context = parts_->context;
  schedule::PoolOrders orders = context.pools.at(pool).Review(
      listing, WaitingFor(context, pool), now.steady);
  for (const std::string& allocation : orders.ended) {
    parts_->machines.EndAllocation(pool, allocation);
  }
  PublishPools(context);
  return orders;
}

void Lab::PoolRequested(const std::string& pool,
                        const absl::StatusOr<std::string>& allocation,
                        Now now) {
  const Parts::Event event(*parts_, now);
  parts_->context.pools.at(pool).Requested(allocation, now.steady);
  PublishPools(parts_->context);
}

Effects Lab::TakeEffects() {
  parts_->jobs.Flush();
  parts_->machines.Flush();
  return std::exchange(parts_->context.effects, {});
}

std::vector<AgentMessage> Lab::TakeRepeatedAnswers(size_t unsent) {
  return parts_->machines.TakeRepeatedAnswers(unsent);
}

absl::StatusOr<std::vector<v1::Machine>> Lab::Machines(
    const std::string& name) const {
  return parts_->machines.List(name);
}

std::optional<v1::WatchResponse> Lab::Progress(uint64_t batch, Now now) const {
  return parts_->jobs.Progress(batch, now);
}

v1::WhyResponse Lab::Why(uint64_t batch, Now now) const {
  return parts_->jobs.Why(batch, now);
}

bool Lab::MayRead(const std::string& machine, const std::string& tree) const {
  return absl::c_any_of(parts_->jobs.HeldBy(machine), [&](const auto& held) {
    return absl::c_linear_search(held.second->spec.trees(), tree);
  });
}

bool Lab::IsCurrent(const v1::AttemptId& id) const {
  return parts_->jobs.FindRunning(id) != nullptr;
}

std::optional<HeldAttempt> Lab::FindAttempt(const v1::AttemptId& id) const {
  const Job* job = parts_->jobs.FindRunning(id);
  if (job == nullptr) return std::nullopt;
  return HeldAttempt{Jobs::AssignmentOf(*job),
                     job->attempt_state->record.machine(),
                     job->attempt_state->bookkeeping.device_model()};
}

Gauges Lab::ReadGauges(Now now) const {
  Gauges gauges = parts_->context.totals;
  parts_->jobs.ReadGauges(now, gauges);
  parts_->machines.ReadGauges(gauges);
  return gauges;
}

}  // namespace samerig::state
