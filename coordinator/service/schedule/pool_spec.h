// A pool is a way to get more machines from a cluster, such as a Slurm
// partition. These are the types that schedule::Pool and slurm::Driver share.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <string>
#include <vector>

#include "samerig/v1/job.pb.h"

namespace samerig::schedule {

struct PoolSpec {
  std::string name;
  // The labels of each node. The pool runs no job that needs any other label.
  std::map<std::string, std::string> labels;
  int gpus = 0;
  v1::Isolation isolation = v1::ISOLATION_BASIC;
  int max_nodes = 1;
  absl::Duration time_limit = absl::Hours(4);
  // A request that the cluster has not granted by then is made anew.
  absl::Duration queue_timeout = absl::Hours(4);
  // The wait after a first failure. It doubles with each one that follows.
  absl::Duration back_off = absl::Seconds(30);
};

// How long a granted node may take to bring its agent online.
inline constexpr absl::Duration kPoolStartTimeout = absl::Minutes(5);

// One node, as the cluster lists it.
struct Allocation {
  enum class Phase { kPending, kRunning, kCompleted, kAborted };
  // Why a pending allocation will not start by itself.
  enum class Hold { kNone, kByPerson, kAfterFailure };

  std::string id;
  Phase phase = Phase::kPending;
  // The cluster's own words: why it waits, or how it ended.
  std::string reason;
  Hold hold = Hold::kNone;
};

// What a Pool asks its driver to do after a review.
struct PoolOrders {
  // How many more nodes to ask for. Stop at the first refusal.
  int requests = 0;
  std::vector<std::string> cancel;
  // Allocations that are over.
  std::vector<std::string> ended;
};

}  // namespace samerig::schedule
