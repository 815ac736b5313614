// The waiting jobs, indexed so that the next one for a machine is found without
// a scan. Each kind of demand has a stream for each owner and priority; a
// stream has a lane for each batch and target; a lane holds jobs, longest
// first. Only the front of each stream competes.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "coordinator/service/schedule/fleet.h"

namespace samerig::schedule {

inline constexpr double kUnknownSeconds =
    std::numeric_limits<double>::infinity();

struct QueuedJob {
  // Longest first, then in the order of submission.
  bool operator<(const QueuedJob& other) const {
    return std::tie(other.seconds, job) < std::tie(seconds, other.job);
  }

  uint64_t job = 0;
  double seconds = kUnknownSeconds;
  // The trees that the job reads. They outlive this entry.
  const std::vector<std::string>* trees = nullptr;
};

// Identifies the jobs of a batch that must all run on one device model. A
// target's jobs that need no GPU form a separate group, which keeps to one CPU
// model.
struct GroupId {
  bool operator<(const GroupId& other) const {
    return std::tie(batch, target, gpu) <
           std::tie(other.batch, other.target, other.gpu);
  }

  uint64_t batch = 0;
  std::string target;
  bool gpu = false;
};

// An owner and a priority: the unit that competes for machines.
struct Share {
  bool operator<(const Share& other) const {
    return std::tie(owner, priority) < std::tie(other.owner, other.priority);
  }

  std::string owner;
  int32_t priority = 0;
};

// The waiting jobs of one group that have the same demand. Never empty.
struct Lane {
  uint64_t id = 0;
  GroupId group;
  Share share;
  Demand demand;
  // `asked` is the demand as it was submitted. `kind` also avoids the machine
  // or devices where the jobs met a fault, and is narrowed to the group's
  // device models.
  Kind* asked = nullptr;
  Kind* kind = nullptr;
  std::set<QueuedJob> waiting;
  // Since when no machine in service could run them, if that is so.
  std::optional<absl::Duration> stranded_since;
};

// The lanes of one owner and priority that have the same kind of demand.
struct Stream {
  Share share;
  Kind* kind = nullptr;
  // By batch and Lane::id. Never empty.
  std::map<std::pair<uint64_t, uint64_t>, Lane*> lanes;
  // Since when jobs of a higher priority have gone ahead of it.
  std::optional<absl::Duration> passed_since;
};

class Queue {
 public:
  using Streams = std::map<Share, Stream>;

  explicit Queue(Fleet& fleet) : fleet_(fleet) {}

  void Add(const GroupId& id, const Share& share, const Demand& demand,
           std::span<const QueuedJob> waiting);
  // These may destroy the lane and its stream.
  void Remove(Lane& lane, QueuedJob queued);
  void RemoveLane(Lane& lane);
  void RemoveBatch(uint64_t batch);

  // Restricts the group to `model`. With no model, lifts the restriction.
  void Keep(const GroupId& id, const std::optional<std::string>& model);
  std::optional<std::string> KeptTo(const GroupId& group) const {
    return groups_.at(group).kept;
  }
  // Narrows each unrestricted group to the models that can run most of its
  // jobs, so that its first job does not pick a model that cannot run the
  // others.
  void ChooseModels();

  // The kinds that have gained jobs since the last call.
  std::set<uint64_t> TakeGrown() { return std::exchange(grown_, {}); }

  // Null if no job of this kind waits.
  Streams* StreamsOf(uint64_t kind);
  const std::map<uint64_t, Streams>& streams() const { return streams_; }
  // If `batch` is 0, returns the lanes of every batch.
  std::vector<const Lane*> LanesOf(uint64_t batch) const;

 private:
  struct Group {
    std::optional<std::string> kept;
    std::vector<std::string> models;
    // By the Demand::Key() of each lane's demand.
    std::map<std::string, Lane> lanes;
  };

  static std::vector<std::string> BestModels(const Group& group);
  void Narrow(Group& group, std::vector<std::string> models);
  void Attach(Lane& lane, const std::vector<std::string>& models);
  void Detach(Lane& lane);

  Fleet& fleet_;
  std::map<GroupId, Group> groups_;
  // By Kind::id.
  std::map<uint64_t, Streams> streams_;
  // `mixed_` holds the unrestricted groups whose jobs differ in their demands.
  // `changed_` holds the groups that ChooseModels() must look at again.
  std::set<GroupId> mixed_;
  std::set<GroupId> changed_;
  std::set<uint64_t> grown_;
  uint64_t last_lane_ = 0;
};

}  // namespace samerig::schedule
