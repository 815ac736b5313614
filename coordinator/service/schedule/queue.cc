#include "coordinator/service/schedule/queue.h"

#include <algorithm>

namespace samerig::schedule {

void Queue::Attach(Lane& lane, const std::vector<std::string>& models) {
  Demand demand = lane.demand;
  demand.models = models;
  lane.kind = &fleet_.Acquire(demand);
  Stream& stream = streams_[lane.kind->id][lane.share];
  stream.share = lane.share;
  stream.kind = lane.kind;
  stream.lanes[{lane.group.batch, lane.id}] = &lane;
  grown_.insert(lane.kind->id);
}

void Queue::Detach(Lane& lane) {
  Streams& streams = streams_.at(lane.kind->id);
  Stream& stream = streams.at(lane.share);
  stream.lanes.erase({lane.group.batch, lane.id});
  if (stream.lanes.empty()) streams.erase(lane.share);
  if (streams.empty()) {
    streams_.erase(lane.kind->id);
    fleet_.Unhold(*lane.kind);
  }
  Fleet::Release(*lane.kind);
}

void Queue::Add(const GroupId& id, const Share& share, const Demand& demand,
                std::span<const QueuedJob> waiting) {
  Group& group = groups_[id];
  Lane& lane = group.lanes[demand.Key()];
  if (lane.id == 0) {
    lane.id = ++last_lane_;
    lane.group = id;
    lane.share = share;
    Demand asked = lane.demand = demand;
    asked.faulty_machine.clear();
    asked.faulty_devices.clear();
    lane.asked = &fleet_.Acquire(asked);
    Attach(lane, group.models);
    if (group.lanes.size() > 1) changed_.insert(id);
  }
  lane.waiting.insert(waiting.begin(), waiting.end());
  grown_.insert(lane.kind->id);
}

void Queue::Remove(Lane& lane, QueuedJob queued) {
  lane.waiting.erase(queued);
  if (lane.waiting.empty()) RemoveLane(lane);
}

void Queue::RemoveLane(Lane& lane) {
  Detach(lane);
  Fleet::Release(*lane.asked);
  changed_.insert(lane.group);
  groups_.at(lane.group).lanes.erase(lane.demand.Key());
}

void Queue::RemoveBatch(uint64_t batch) {
  auto group = groups_.lower_bound({batch, "", false});
  while (group != groups_.end() && group->first.batch == batch) {
    auto& lanes = group->second.lanes;
    while (!lanes.empty()) RemoveLane(lanes.begin()->second);
    mixed_.erase(group->first);
    changed_.erase(group->first);
    group = groups_.erase(group);
  }
}

void Queue::Narrow(Group& group, std::vector<std::string> models) {
  if (group.models == models) return;
  group.models = std::move(models);
  for (auto& [key, lane] : group.lanes) {
    Detach(lane);
    Attach(lane, group.models);
  }
}

void Queue::Keep(const GroupId& id, const std::optional<std::string>& model) {
  Group& group = groups_[id];
  if (group.kept == model) return;
  group.kept = model;
  if (model) Narrow(group, {*model});
  changed_.insert(id);
}

std::vector<std::string> Queue::BestModels(const Group& group) {
  std::map<std::string, size_t> jobs;
  size_t most = 0;
  for (const auto& [key, lane] : group.lanes) {
    for (const auto& [model, machines] : lane.asked->models) {
      most = std::max(most, jobs[model] += lane.waiting.size());
    }
  }
  std::vector<std::string> best;
  for (const auto& [model, count] : jobs) {
    if (count == most) best.push_back(model);
  }
  if (best.size() == jobs.size()) best.clear();
  return best;
}

void Queue::ChooseModels() {
  if (fleet_.TakeModelsChanged()) changed_.insert(mixed_.begin(), mixed_.end());
  for (const GroupId& id : std::exchange(changed_, {})) {
    Group& group = groups_.at(id);
    if (!group.kept && group.lanes.size() > 1) {
      mixed_.insert(id);
    } else {
      mixed_.erase(id);
    }
    if (!group.kept) Narrow(group, BestModels(group));
  }
}

Queue::Streams* Queue::StreamsOf(uint64_t kind) {
  const auto streams = streams_.find(kind);
  return streams == streams_.end() ? nullptr : &streams->second;
}

std::vector<const Lane*> Queue::LanesOf(uint64_t batch) const {
  std::vector<const Lane*> lanes;
  for (auto group = groups_.lower_bound({batch, "", false});
       group != groups_.end() && (batch == 0 || group->first.batch == batch);
       ++group) {
    for (const auto& [key, lane] : group->second.lanes) lanes.push_back(&lane);
  }
  return lanes;
}

}  // namespace samerig::schedule
