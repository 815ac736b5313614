// Explains why jobs wait, using the same code that places them.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "coordinator/service/schedule/scheduler.h"

namespace samerig::schedule {
namespace {

constexpr size_t kMostMachines = 50;
// Limited, because heartbeats wait while an explanation is built.
constexpr size_t kMostJobs = 10'000;
constexpr size_t kLeastJobsInLane = 5;

std::string PassedOverFor(const Node& node, const Kind& kind,
                          absl::Duration now) {
  std::string why;
  const auto link = node.links.find(kind.id);
  if (link == node.links.end()) {
    MatchDevices(kind.demand, node.host, &why);
  } else if (node.host.prospective) {
    why = node.host.status;
  } else if (node.DeviceFitFor(link->second, &why).fit == Fit::kNow) {
    why = absl::StrFormat("has %s of its allocation left, which is too short",
                          HumanDuration(std::max(node.ends - now, {})));
  }
  return why;
}

std::vector<std::pair<std::string, std::string>> PassedOver(
    const Fleet& fleet, const Kind& kind, absl::Duration now) {
  std::vector<const Node*> by_fit[static_cast<int>(Fit::kNever) + 1];
  for (const auto& [name, node] : fleet.nodes()) {
    const auto link = node.links.find(kind.id);
    const Fit fit = link == node.links.end() ? Fit::kNever
                    : node.host.prospective  ? Fit::kNow
                                             : link->second.device_fit.fit;
    by_fit[static_cast<int>(fit)].push_back(&node);
  }
  std::vector<std::pair<std::string, std::string>> machines;
  for (const std::vector<const Node*>& nodes : by_fit) {
    for (const Node* node : nodes) {
      if (machines.size() == kMostMachines) break;
      machines.emplace_back(node->host.name, PassedOverFor(*node, kind, now));
    }
  }
  if (const size_t more = fleet.nodes().size() - machines.size(); more > 0) {
    machines.emplace_back(Count(more, "other machine"), "came no nearer");
  }
  return machines;
}

// A machine or pool that will serve the kind when its turn comes, or null.
const Node* AnyInService(const Fleet& fleet, const Kind& kind) {
  for (const auto& [name, node] : fleet.nodes()) {
    const auto link = node.links.find(kind.id);
    if (link != node.links.end() && link->second.device_fit.fit <= Fit::kBusy) {
      return &node;
    }
  }
  return nullptr;
}

}  // namespace

std::string Scheduler::WhoGoesFirst(const Lane& lane,
                                    absl::Duration now) const {
  const Stream& own = queue_.streams().at(lane.kind->id).at(lane.share);
  const Rank own_rank = RankOf(own, lane, *lane.waiting.begin(), now);
  Rank best = own_rank;
  const Stream* first = &own;
  for (const auto& [id, link] : AnyInService(fleet_, *lane.kind)->links) {
    const auto streams = queue_.streams().find(id);
    if (streams == queue_.streams().end() || link.device_fit.fit > Fit::kBusy) {
      continue;
    }
    for (const auto& [share, stream] : streams->second) {
      const Rank rank = FrontRank(stream, now);
      if (rank < best) std::tie(best, first) = std::pair(rank, &stream);
    }
  }
  const auto& [level, weight, batch, queued] = best;
  if (batch == lane.group.batch) return "this batch is next";
  std::string reason = "it was submitted earlier";
  if (level < std::get<0>(own_rank)) {
    reason = first->share.priority > lane.share.priority
                 ? absl::StrFormat("its priority is %d against %d",
                                   first->share.priority, lane.share.priority)
                 : "it has been passed over for long";
  } else if (weight < std::get<1>(own_rank)) {
    reason = absl::StrFormat("%s has had less device time of late than %s",
                             first->share.owner, lane.share.owner);
  }
  return absl::StrCat(BatchName(batch), " goes first, as ", reason);
}

std::string Scheduler::Summary(const Lane& lane, absl::Duration now) const {
  const Kind& kind = *lane.kind;
  if (kind.BestFit() <= Fit::kBusy) {
    return absl::StrFormat("waiting for %s to be free; %s",
                           kind.demand.Describe(), WhoGoesFirst(lane, now));
  }
  const std::string left = HumanDuration(std::max(
      StrandedTimeout(kind) - (now - lane.stranded_since.value_or(now)), {}));
  if (!kind.demand.faulty_machine.empty()) {
    return absl::StrFormat(
        "it met a fault on %s, and is tried there again in %s unless another "
        "machine is in service",
        kind.demand.faulty_machine, left);
  }
  if (kind.BestFit() == Fit::kNever) {
    return absl::StrFormat(
        "unschedulable: it needs %s, and no registered machine could run it; "
        "it fails in %s unless one joins",
        kind.demand.Describe(), left);
  }
  return absl::StrFormat(
      "it needs %s, and no machine that could run it is in service; it fails "
      "in %s unless one comes back",
      kind.demand.Describe(), left);
}

Explanation Scheduler::ExplainLane(const Lane& lane, absl::Duration now,
                                   size_t most_jobs,
                                   PassedOverByKind& known) const {
  const auto [machines, added] = known.try_emplace(lane.kind->id);
  if (added) machines->second = PassedOver(fleet_, *lane.kind, now);
  Explanation explanation = {lane.group.batch,
                             lane.group.target,
                             {},
                             lane.waiting.size(),
                             lane.kind->BestFit() == Fit::kNever,
                             Summary(lane, now),
                             machines->second};
  for (const QueuedJob& queued : lane.waiting) {
    if (explanation.jobs.size() == most_jobs) break;
    explanation.jobs.push_back(queued.job);
  }
  return explanation;
}

std::vector<Explanation> Scheduler::Explain(uint64_t batch, absl::Duration now,
                                            size_t limit,
                                            bool only_stranded) const {
  std::vector<Explanation> explanations;
  PassedOverByKind known;
  size_t jobs_left = kMostJobs;
  for (const Lane* lane : queue_.LanesOf(batch)) {
    if (explanations.size() == limit) break;
    if (only_stranded && lane->kind->BestFit() <= Fit::kBusy) continue;
    explanations.push_back(
        ExplainLane(*lane, now, std::max(jobs_left, kLeastJobsInLane), known));
    jobs_left -= std::min(jobs_left, lane->waiting.size());
  }
  return explanations;
}

}  // namespace samerig::schedule
