// Decides when a pool asks its cluster for nodes, and when it gives them back.
// It knows nothing of Slurm's commands.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <map>
#include <string>
#include <vector>

#include "coordinator/fit/fit.h"
#include "coordinator/service/schedule/pool_spec.h"

namespace samerig::schedule {

class Pool {
 public:
  explicit Pool(PoolSpec spec) : spec_(std::move(spec)) {}

  // Whether Review() could have anything to do, given `waiting` jobs that the
  // pool could run. This keeps an idle pool from polling the cluster.
  bool NeedsReview(size_t waiting) const;
  PoolOrders Review(const absl::StatusOr<std::vector<Allocation>>& listing,
                    size_t waiting, absl::Duration now);
  // Reports the answer to one of PoolOrders::requests: the allocation's id, or
  // an error.
  void Requested(const absl::StatusOr<std::string>& id, absl::Duration now);

  // Report that an allocation's agent has connected, or has been given a job.
  void Joined(const std::string& id, const v1::MachineInfo& info);
  void Worked(const std::string& id);

  // Whether a fresh allocation lasts long enough for a job of this duration.
  bool HasTimeFor(double seconds) const;
  static std::string HostName(const std::string& pool) {
    return "pool " + pool;
  }
  // A placeholder host that represents the pool in placement and in `samerig
  // why`.
  Host AsHost(absl::Duration now) const;
  // What has gone wrong since the last call, for the log.
  std::vector<std::string> TakeFailures() {
    return std::exchange(unreported_failures_, {});
  }

 private:
  struct Held {
    Allocation status;
    // When it entered its phase.
    absl::Duration since;
    // The cluster has named it as one of this pool's.
    bool ours = false;
    bool joined = false;
    bool worked = false;
    // Jobs were waiting while its agent was connected.
    bool passed = false;
    bool cancelled = false;
  };

  void Observe(const std::vector<Allocation>& listing, absl::Duration now,
               PoolOrders& orders);
  void Ended(const Held& held, absl::Duration now);
  bool IsOverdue(const Held& held, absl::Duration now);
  void Fail(const std::string& why, absl::Duration now);
  std::string Status(absl::Duration now) const;

  PoolSpec spec_;
  std::map<std::string, Held> held_;
  bool reviewed_ = false;
  // Failures in a row, since an allocation last took its first job.
  int failures_ = 0;
  std::string last_failure_;
  absl::Duration retry_at_ = -absl::InfiniteDuration();
  std::vector<std::string> unreported_failures_;
  // The device models that the pool's latest agent reported.
  std::string gpu_model_;
  std::string cpu_model_;
};

}  // namespace samerig::schedule
