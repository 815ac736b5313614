#include "coordinator/service/schedule/fleet.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace samerig::schedule {
namespace {

// How many ready machines a placement looks at, and how many holders of each
// tree.
constexpr int kShortlist = 16;

NodeOrder OrderOf(const Node& node) {
  return {node.host.info.devices_size(), node.last_start, node.id};
}

}  // namespace

Fit Kind::BestFit() const {
  if (!ready.empty()) return Fit::kNow;
  if (in_service > 0) return Fit::kBusy;
  return capable > 0 ? Fit::kUnavailable : Fit::kNever;
}

DeviceFit Node::DeviceFitFor(const Link& link, std::string* why) const {
  DeviceFit device_fit =
      FindDeviceFit(link.kind->demand, host, link.matched, occupancy, why);
  if (device_fit.fit != Fit::kNow || held_for == nullptr ||
      held_for == link.kind) {
    return device_fit;
  }
  if (why != nullptr) {
    *why = absl::StrCat(
        "is reserved for a job that needs ",
        held_for->demand.gpu ? "several of its GPUs" : "the whole machine");
  }
  return {Fit::kBusy, {}};
}

void Fleet::Enter(Node& node, Link& link) {
  Kind& kind = *link.kind;
  link.device_fit = node.DeviceFitFor(link);
  if (link.device_fit.fit <= Fit::kBusy) ++kind.in_service;
  if (link.device_fit.fit == Fit::kNow) {
    kind.ready.emplace(OrderOf(node), &node);
    newly_ready_.insert(kind.id);
  }
}

void Fleet::Leave(const Node& node, const Link& link) {
  if (link.device_fit.fit <= Fit::kBusy) --link.kind->in_service;
  if (link.device_fit.fit == Fit::kNow) link.kind->ready.erase(OrderOf(node));
}

template <typename Change>
void Fleet::Update(Node& node, const Change& change) {
  for (const auto& [id, link] : node.links) Leave(node, link);
  change();
  for (auto& [id, link] : node.links) Enter(node, link);
}

void Fleet::CountModels(const Node& node, const Link& link, int change) {
  Kind& kind = *link.kind;
  kind.capable += change;
  std::map<std::string, size_t> devices;
  for (const int index : link.matched) {
    ++devices[node.host.info.devices(index).model()];
  }
  for (const auto& [model, count] : devices) {
    if (count < kind.demand.devices) continue;
    const int machines = kind.models[model] += change;
    models_changed_ |= machines == 0 || machines == change;
    if (machines == 0) kind.models.erase(model);
  }
}

void Fleet::Connect(Node& node, Kind& kind) {
  std::vector<int> matched = MatchDevices(kind.demand, node.host);
  if (matched.empty()) return;
  Link& link = node.links[kind.id] = {&kind, std::move(matched), {}};
  CountModels(node, link, +1);
  Enter(node, link);
}

void Fleet::Disconnect(Node& node) {
  for (const auto& [id, link] : node.links) {
    Leave(node, link);
    CountModels(node, link, -1);
  }
  node.links.clear();
  if (node.held_for != nullptr) Unhold(*node.held_for);
}

void Fleet::SetHost(Host host) {
  Node& node = nodes_[host.name];
  if (node.id == 0) node.id = ++counter_;
  Kind* const held_for = node.held_for;
  Disconnect(node);
  node.host = std::move(host);
  for (auto& [key, kind] : kinds_) Connect(node, kind);
  if (held_for == nullptr) return;
  const auto link = node.links.find(held_for->id);
  if (link != node.links.end() && link->second.device_fit.fit <= Fit::kBusy) {
    Hold(node, *held_for);
  }
}

void Fleet::RemoveHost(const std::string& name) {
  SetCached(name, {});
  Disconnect(nodes_.at(name));
  nodes_.erase(name);
}

void Fleet::SetOccupancy(const std::string& name, Occupancy occupancy) {
  Node& node = nodes_.at(name);
  if (node.occupancy == occupancy) return;
  Update(node, [&] { node.occupancy = std::move(occupancy); });
}

void Fleet::SetCached(const std::string& name, std::set<std::string> trees) {
  Node& node = nodes_.at(name);
  for (const std::string& tree : node.cached) {
    const auto holders = holders_.find(tree);
    holders->second.erase(node.id);
    if (holders->second.empty()) holders_.erase(holders);
  }
  node.cached = std::move(trees);
  for (const std::string& tree : node.cached) holders_[tree][node.id] = &node;
}

void Fleet::SetTimeLeft(const std::string& name, absl::Duration left,
                        absl::Duration now) {
  Node& node = nodes_.at(name);
  if (now + left > node.ends + absl::Minutes(1) ||
      node.ends == absl::InfiniteDuration()) {
    node.lifetime = left;
  }
  node.ends = now + left;
}

Kind& Fleet::Acquire(const Demand& demand) {
  Kind& kind = kinds_[demand.Key()];
  ++kind.users;
  if (kind.id == 0) {
    kind.id = ++counter_;
    kind.demand = demand;
    for (auto& [name, node] : nodes_) Connect(node, kind);
  }
  return kind;
}

void Fleet::Sweep() {
  std::erase_if(kinds_, [&](const auto& entry) {
    if (entry.second.users > 0) return false;
    for (auto& [name, node] : nodes_) node.links.erase(entry.second.id);
    return true;
  });
}

void Fleet::Hold(Node& node, Kind& kind) {
  kind.held = &node;
  Update(node, [&] { node.held_for = &kind; });
}

void Fleet::Unhold(Kind& kind) {
  Node* const node = std::exchange(kind.held, nullptr);
  if (node != nullptr) Update(*node, [&] { node->held_for = nullptr; });
}

void Fleet::Occupy(Node& node, const std::vector<std::string>& devices) {
  Update(node, [&] {
    node.last_start = ++counter_;
    for (const std::string& device : devices) node.occupancy[device] = "a job";
  });
}

std::vector<Node*> Fleet::Shortlist(
    const Kind& kind, const std::vector<std::string>& trees) const {
  std::map<std::pair<int, NodeOrder>, Node*> ranked;
  const auto consider = [&](const auto& nodes) {
    int seen = 0;
    for (const auto& [key, node] : nodes) {
      if (seen++ == kShortlist) break;
      if (!kind.ready.contains(OrderOf(*node))) continue;
      int missing = 0;
      for (const std::string& tree : trees) {
        missing += node->cached.contains(tree) ? 0 : 1;
      }
      ranked[{missing, OrderOf(*node)}] = node;
    }
  };
  consider(kind.ready);
  if (kind.ready.size() > kShortlist) {
    for (const std::string& tree : trees) {
      const auto holders = holders_.find(tree);
      if (holders != holders_.end()) consider(holders->second);
    }
  }
  std::vector<Node*> nodes;
  nodes.reserve(ranked.size());
  for (const auto& [rank, node] : ranked) nodes.push_back(node);
  return nodes;
}

}  // namespace samerig::schedule
