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
  // The trees that it reads. They outlive the ticket.
  const std::vector<std::string>* trees = nullptr;
};

// The jobs that a batch keeps to one device model. Those of a target that need
// no GPU are kept apart, to one model of processor.
struct GroupId {
  bool operator<(const GroupId& other) const {
    return std::tie(batch, target, gpu) <
           std::tie(other.batch, other.target, other.gpu);
  }

  uint64_t batch = 0;
  std::string target;
  bool gpu = false;
};

struct Share {
  bool operator<(const Share& other) const {
    return std::tie(owner, priority) < std::tie(other.owner, other.priority);
  }

  std::string owner;
  int32_t priority = 0;
};

// Never empty.
struct Lane {
  uint64_t id = 0;
  GroupId group;
  Share share;
  Demand demand;
  // The demand as it was submitted, with no fault to keep away from; and the
  // whole of it, narrowed to the group's device models.
  Kind* asked = nullptr;
  Kind* kind = nullptr;
  std::set<QueuedJob> tickets;
  // Since when no machine in service could run them, if that is so.
  std::optional<absl::Duration> stranded_since;
};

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
           std::span<const QueuedJob> tickets);
  // These may destroy the lane and its stream.
  void Remove(Lane& lane, QueuedJob ticket);
  void RemoveLane(Lane& lane);
  void RemoveBatch(uint64_t batch);

  // Keeps the group to `model`; with none, frees it.
  void Keep(const GroupId& id, const std::optional<std::string>& model);
  std::optional<std::string> KeptTo(const GroupId& group) const {
    return groups_.at(group).kept;
  }
  // Narrows each free group to the models that can run most of its jobs, lest
  // its first job settle on a model that cannot run the others.
  void ChooseModels();

  // The kinds that have gained jobs since the last call.
  std::set<uint64_t> TakeGrown() { return std::exchange(grown_, {}); }

  // Null if no job of this kind waits.
  Streams* StreamsOf(uint64_t kind);
  const std::map<uint64_t, Streams>& streams() const { return streams_; }
  // For 0, of every batch.
  std::vector<const Lane*> LanesOf(uint64_t batch) const;

 private:
  struct Group {
    std::optional<std::string> kept;
    std::vector<std::string> models;
    // By the Demand::Key() of what they ask for.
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
  // Free groups whose jobs differ in their demands; those that have changed.
  std::set<GroupId> mixed_;
  std::set<GroupId> changed_;
  std::set<uint64_t> grown_;
  uint64_t last_lane_ = 0;
};

}  // namespace samerig::schedule
