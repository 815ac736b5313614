#include "coordinator/service/schedule/scheduler.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>

#include "common/base/quantity.h"

namespace samerig::schedule {
namespace {

// After this many periods of ageing a stream goes first, whatever its priority.
constexpr int64_t kMostPeriods = 60;
// The time that a job which has never run is taken to need.
constexpr absl::Duration kFirstRunAllowance = absl::Minutes(30);
// How long a retry waits for another machine to be in service.
constexpr absl::Duration kRetryElsewhereWait = absl::Seconds(15);
constexpr absl::Duration kSweepInterval = absl::Minutes(1);
// How many passed-over machines a failure's detail names.
constexpr size_t kMachinesInDetail = 3;

// The longest job of the lane that the machine has time for, or null.
const QueuedJob* LongestThatFits(const Lane& lane, const Node& node,
                                 absl::Duration now) {
  const QueuedJob& front = *lane.waiting.begin();
  const absl::Duration left = node.ends - now;
  if (left == absl::InfiniteDuration()) return &front;
  if (front.seconds == kUnknownSeconds &&
      left >= std::min(kFirstRunAllowance, node.lifetime / 2)) {
    return &front;
  }
  const auto queued = lane.waiting.lower_bound(
      {.seconds = absl::ToDoubleSeconds(left) / kDurationSlack});
  return queued == lane.waiting.end() ? nullptr : &*queued;
}

}  // namespace

Rank Scheduler::RankOf(const Stream& stream, const Lane& lane,
                       const QueuedJob& queued, absl::Duration now) const {
  const int64_t periods =
      (now - stream.passed_since.value_or(now)) / policy_.ageing;
  const int64_t level =
      periods < kMostPeriods
          ? stream.share.priority + periods
          : int64_t{std::numeric_limits<int32_t>::max()} + periods;
  return {-level, shares_.Weight(stream.share.owner, now), lane.group.batch,
          queued};
}

Rank Scheduler::FrontRank(const Stream& stream, absl::Duration now) const {
  const Lane& lane = *stream.lanes.begin()->second;
  return RankOf(stream, lane, *lane.waiting.begin(), now);
}

std::optional<Scheduler::Choice> Scheduler::ChooseIn(Stream& stream,
                                                     absl::Duration now) const {
  std::optional<Choice> best;
  for (const auto& [key, lane] : stream.lanes) {
    if (best && best->lane->group.batch != lane->group.batch) break;
    for (Node* node :
         fleet_.Shortlist(*stream.kind, *lane->waiting.begin()->trees)) {
      const QueuedJob* queued = LongestThatFits(*lane, *node, now);
      if (queued == nullptr) continue;
      const Rank rank = RankOf(stream, *lane, *queued, now);
      if (!best || rank < best->rank) best = {rank, &stream, lane, node};
      if (queued == &*lane->waiting.begin()) break;
    }
  }
  return best;
}

std::optional<Scheduler::Choice> Scheduler::Choose(absl::Duration now) {
  queue_.ChooseModels();
  active_.merge(fleet_.TakeNewlyReady());
  active_.merge(queue_.TakeGrown());
  std::optional<Choice> best;
  std::erase_if(active_, [&](uint64_t kind) {
    Queue::Streams* streams = queue_.StreamsOf(kind);
    if (streams == nullptr || streams->begin()->second.kind->ready.empty()) {
      return true;
    }
    bool stuck = true;
    for (auto& [share, stream] : *streams) {
      const std::optional<Choice> choice = ChooseIn(stream, now);
      stuck &= !choice;
      if (choice && (!best || choice->rank < best->rank)) best = choice;
    }
    return stuck;
  });
  return best;
}

// A machine that runs one job per GPU would never be empty while small jobs
// wait. So when a job that needs several GPUs or the whole machine outranks the
// chosen one, the machine is reserved for it. Returns whether it was.
bool Scheduler::Reserve(const Choice& choice, absl::Duration now) {
  Node& node = *choice.node;
  if (node.occupancy.empty() || node.held_for != nullptr ||
      node.ends != absl::InfiniteDuration()) {
    return false;
  }
  Rank best = choice.rank;
  Kind* winner = nullptr;
  for (const auto& [id, link] : node.links) {
    const Queue::Streams* streams = queue_.StreamsOf(id);
    if (streams == nullptr || link.device_fit.fit != Fit::kBusy ||
        !link.kind->demand.spans_devices() || link.kind->held != nullptr) {
      continue;
    }
    for (const auto& [share, stream] : *streams) {
      const Rank rank = FrontRank(stream, now);
      if (rank < best) std::tie(best, winner) = std::pair(rank, link.kind);
    }
  }
  if (winner != nullptr) fleet_.Hold(node, *winner);
  return winner != nullptr;
}

Placement Scheduler::Start(const Choice& choice, absl::Duration now) {
  Node& node = *choice.node;
  Kind& kind = *choice.stream->kind;
  for (const auto& [id, link] : node.links) {
    Queue::Streams* streams = queue_.StreamsOf(id);
    if (streams == nullptr || link.device_fit.fit > Fit::kBusy) continue;
    for (auto& [share, stream] : *streams) {
      if (share.priority < choice.stream->share.priority &&
          !stream.passed_since) {
        stream.passed_since = now;
      }
    }
  }
  choice.stream->passed_since.reset();

  const QueuedJob queued = std::get<QueuedJob>(choice.rank);
  Placement placement = {queued.job, node.host.name, {}, {}};
  for (const int index : node.links.at(kind.id).device_fit.devices) {
    placement.devices.push_back(node.host.info.devices(index).id());
    placement.model = node.host.info.devices(index).model();
  }
  fleet_.Occupy(node, placement.devices);
  fleet_.Unhold(kind);
  queue_.Remove(*choice.lane, queued);
  return placement;
}

std::optional<Placement> Scheduler::Next(absl::Duration now) {
  while (const std::optional<Choice> choice = Choose(now)) {
    if (!Reserve(*choice, now)) return Start(*choice, now);
  }
  return std::nullopt;
}

absl::Duration Scheduler::StrandedTimeout(const Kind& kind) const {
  if (!kind.demand.faulty_machine.empty()) return kRetryElsewhereWait;
  return kind.BestFit() == Fit::kNever ? policy_.unschedulable_wait
                                       : policy_.unavailable_wait;
}

std::vector<Explanation> Scheduler::TakeStranded(absl::Duration now,
                                                 size_t most_jobs) {
  std::vector<Lane*> overdue;
  for (const auto& [id, streams] : queue_.streams()) {
    for (const auto& [share, stream] : streams) {
      const bool stranded = stream.kind->BestFit() >= Fit::kUnavailable;
      for (const auto& [key, lane] : stream.lanes) {
        lane->stranded_since =
            stranded ? std::optional(lane->stranded_since.value_or(now))
                     : std::nullopt;
        if (stranded &&
            now - *lane->stranded_since >= StrandedTimeout(*lane->kind)) {
          overdue.push_back(lane);
        }
      }
    }
  }
  std::vector<Explanation> failed;
  PassedOverByKind known;
  for (Lane* lane : overdue) {
    if (most_jobs == 0) break;
    Explanation& failure =
        failed.emplace_back(ExplainLane(*lane, now, most_jobs, known));
    most_jobs -= failure.jobs.size();
    failure.summary = absl::StrCat(
        "the job needs ", lane->kind->demand.Describe(), ", and no ",
        failure.unschedulable ? "registered machine" : "machine in service",
        " could run it within ", HumanDuration(StrandedTimeout(*lane->kind)));
    failure.machines.resize(
        std::min(failure.machines.size(), kMachinesInDetail));
    for (const auto& [machine, reason] : failure.machines) {
      absl::StrAppend(&failure.summary, "; ", machine, " ", reason);
    }
    for (size_t left = failure.jobs.size(); left > 0; --left) {
      queue_.Remove(*lane, *lane->waiting.begin());
    }
  }
  if (now >= next_sweep_) {
    fleet_.Sweep();
    shares_.ForgetIdle(now);
    next_sweep_ = now + kSweepInterval;
  }
  return failed;
}

bool Scheduler::CanServe(const GroupId& group, Demand demand) {
  if (const auto model = queue_.KeptTo(group)) demand.models = {*model};
  Kind& kind = fleet_.Acquire(demand);
  Fleet::Release(kind);
  return kind.BestFit() <= Fit::kBusy;
}

size_t Scheduler::CountUnschedulable(uint64_t batch) const {
  size_t jobs = 0;
  for (const Lane* lane : queue_.LanesOf(batch)) {
    if (lane->kind->BestFit() == Fit::kNever) jobs += lane->waiting.size();
  }
  return jobs;
}

size_t Scheduler::CountWaitingFor(const std::string& host) const {
  size_t jobs = 0;
  for (const auto& [id, link] : fleet_.nodes().at(host).links) {
    const auto streams = queue_.streams().find(id);
    if (streams == queue_.streams().end()) continue;
    for (const auto& [share, stream] : streams->second) {
      for (const auto& [key, lane] : stream.lanes) jobs += lane->waiting.size();
    }
  }
  return jobs;
}

}  // namespace samerig::schedule
