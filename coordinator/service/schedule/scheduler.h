// Decides which waiting job goes to which machine. docs/scheduling.md gives the
// order. It does no I/O, and every `now` is on the steady clock.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "coordinator/service/schedule/fair_share.h"
#include "coordinator/service/schedule/fleet.h"
#include "coordinator/service/schedule/queue.h"

namespace samerig::schedule {

// A job is started only where this many times its usual duration is left.
inline constexpr double kDurationSlack = 1.25;

struct Policy {
  absl::Duration ageing;
  absl::Duration usage_half_life;
  // How long a job waits if no registered machine could run it, and how long if
  // no machine in service could.
  absl::Duration unschedulable_wait;
  absl::Duration unavailable_wait;
};

struct Placement {
  uint64_t job = 0;
  std::string machine;
  std::vector<std::string> devices;
  std::string model;
};

// Jobs of one batch and target that wait for the same reasons.
struct Explanation {
  uint64_t batch = 0;
  std::string target;
  // The ids of the first jobs, out of `count` in all.
  std::vector<uint64_t> jobs;
  size_t count = 0;
  bool unschedulable = false;
  std::string summary;
  // Each machine or pool, and why it was passed over. Those closest to fitting
  // come first.
  std::vector<std::pair<std::string, std::string>> machines;
};

// Lower goes first: level of priority (negated), the owner's use, batch, job.
using Rank = std::tuple<int64_t, double, uint64_t, QueuedJob>;

class Scheduler {
 public:
  explicit Scheduler(const Policy& policy)
      : policy_(policy), queue_(fleet_), shares_(policy.usage_half_life) {}

  Fleet& fleet() { return fleet_; }
  Queue& queue() { return queue_; }
  const Queue& queue() const { return queue_; }
  FairShare& shares() { return shares_; }

  // Takes the next job that can start off the queue, and occupies its devices.
  // Call it after any change until it returns nothing. Between calls, restrict
  // the job's group to its model, and add the job's expected cost to its
  // owner's share.
  std::optional<Placement> Next(absl::Duration now);

  // Takes off the queue the jobs that have waited too long for a machine that
  // could run them. Each `summary` is the failure message. Call it about once a
  // second, and sooner if it took all `most_jobs`.
  std::vector<Explanation> TakeStranded(absl::Duration now, size_t most_jobs);

  // Whether a machine in service, or a pool, could run such a job of the group.
  bool CanServe(const GroupId& group, Demand demand);

  // Says why the jobs of `batch` wait, or those of every batch if it is 0.
  // `only_stranded` keeps the jobs that no machine in service could run. The
  // number of jobs named is bounded, however long the queue is.
  std::vector<Explanation> Explain(uint64_t batch, absl::Duration now,
                                   size_t limit,
                                   bool only_stranded = false) const;
  // If `batch` is 0, counts the jobs of every batch.
  size_t CountUnschedulable(uint64_t batch) const;
  // The waiting jobs that the host could run.
  size_t CountWaitingFor(const std::string& host) const;

 private:
  struct Choice {
    Rank rank;
    Stream* stream = nullptr;
    Lane* lane = nullptr;
    Node* node = nullptr;
  };

  Rank RankOf(const Stream& stream, const Lane& lane, const QueuedJob& queued,
              absl::Duration now) const;
  Rank FrontRank(const Stream& stream, absl::Duration now) const;
  std::optional<Choice> ChooseIn(Stream& stream, absl::Duration now) const;
  std::optional<Choice> Choose(absl::Duration now);
  bool Reserve(const Choice& choice, absl::Duration now);
  Placement Start(const Choice& choice, absl::Duration now);
  absl::Duration StrandedTimeout(const Kind& kind) const;

  // Caches the reasons by Kind::id, so that lanes of one kind do not each look
  // at every machine.
  using PassedOverByKind = std::map<uint64_t, decltype(Explanation::machines)>;
  Explanation ExplainLane(const Lane& lane, absl::Duration now,
                          size_t most_jobs, PassedOverByKind& known) const;
  std::string Summary(const Lane& lane, absl::Duration now) const;
  std::string WhoGoesFirst(const Lane& lane, absl::Duration now) const;

  Policy policy_;
  Fleet fleet_;
  Queue queue_;
  FairShare shares_;
  // The kinds that may have both a waiting job and a ready machine.
  std::set<uint64_t> active_;
  absl::Duration next_sweep_;
};

}  // namespace samerig::schedule
