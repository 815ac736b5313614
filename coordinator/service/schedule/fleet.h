// Which machines can serve which demands. Labels are matched once for each pair
// of a machine and a distinct demand, so a job that starts or ends costs work
// for that machine's demands alone.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "coordinator/fit/fit.h"

namespace samerig::schedule {

struct Node;

// Machines with fewer devices go first, to keep the larger ones for the jobs
// that need them; then the one that has been without a new job for longest.
using NodeOrder = std::tuple<int, uint64_t, uint64_t>;

// One distinct demand, and the machines that can serve it.
struct Kind {
  // The best fit that any machine or pool offers.
  Fit BestFit() const;

  uint64_t id = 0;
  Demand demand;
  // The machines where it fits now.
  std::map<NodeOrder, Node*> ready;
  // How many machines could run it at all, and how many of those are in
  // service.
  int capable = 0;
  int in_service = 0;
  // By device model, how many machines could run it.
  std::map<std::string, int> models;
  // The machine that takes no other jobs until it has room for this demand.
  Node* held = nullptr;
  int users = 0;
};

// Ties a machine to one demand that it could serve.
struct Link {
  Kind* kind = nullptr;
  std::vector<int> matched;
  DeviceFit device_fit;
};

// A machine or a pool, as the scheduler sees it.
struct Node {
  // Unless the fit is kNow, `why` (if given) says what is in the way.
  DeviceFit DeviceFitFor(const Link& link, std::string* why = nullptr) const;

  uint64_t id = 0;
  Host host;
  Occupancy occupancy;
  // By Kind::id.
  std::map<uint64_t, Link> links;
  std::set<std::string> cached;
  // When its allocation ends, and the allocation's whole length.
  absl::Duration ends = absl::InfiniteDuration();
  absl::Duration lifetime;
  Kind* held_for = nullptr;
  uint64_t last_start = 0;
};

class Fleet {
 public:
  // Adds the host, or replaces the one with the same name.
  void SetHost(Host host);
  // These four require an earlier SetHost for `name`.
  void RemoveHost(const std::string& name);
  void SetOccupancy(const std::string& name, Occupancy occupancy);
  void SetCached(const std::string& name, std::set<std::string> trees);
  void SetTimeLeft(const std::string& name, absl::Duration left,
                   absl::Duration now);

  // Returns the entry for `demand`. It stays until its last user has released
  // it and Sweep() has run, so that a series of short batches does not match
  // all labels again for each batch.
  Kind& Acquire(const Demand& demand);
  static void Release(Kind& kind) { --kind.users; }
  void Sweep();

  // Gives `node` no other kind of job until Unhold().
  void Hold(Node& node, Kind& kind);
  void Unhold(Kind& kind);
  void Occupy(Node& node, const std::vector<std::string>& devices);

  // Returns a bounded sample of the kind's ready machines, with those that lack
  // the fewest of `trees` first. It does not look at every machine.
  std::vector<Node*> Shortlist(const Kind& kind,
                               const std::vector<std::string>& trees) const;

  // The kinds that may have gained a ready machine since the last call.
  std::set<uint64_t> TakeNewlyReady() {
    return std::exchange(newly_ready_, {});
  }
  // Whether any kind has gained or lost a device model since the last call.
  bool TakeModelsChanged() { return std::exchange(models_changed_, false); }

  const std::map<std::string, Node>& nodes() const { return nodes_; }

 private:
  void Connect(Node& node, Kind& kind);
  void Disconnect(Node& node);
  void CountModels(const Node& node, const Link& link, int change);
  void Enter(Node& node, Link& link);
  static void Leave(const Node& node, const Link& link);
  template <typename Change>
  void Update(Node& node, const Change& change);

  std::map<std::string, Node> nodes_;
  // By Demand::Key().
  std::map<std::string, Kind> kinds_;
  // For each tree, the machines that hold it, by id.
  std::map<std::string, std::map<uint64_t, Node*>> holders_;
  std::set<uint64_t> newly_ready_;
  bool models_changed_ = false;
  uint64_t counter_ = 0;
};

}  // namespace samerig::schedule
