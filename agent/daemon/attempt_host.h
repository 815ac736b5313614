#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "agent/cache/tree_cache.h"
#include "agent/daemon/machine_watch.h"
#include "agent/daemon/shared_agent.h"
#include "agent/measure/host.h"

namespace samerig::rpc {
class Connection;
}  // namespace samerig::rpc
#include "common/base/clock.h"

namespace samerig::agentd {

// Serves one attempt. A call that needs the coordinator waits out any outage,
// until the attempt is stopped.
class AttemptHost : public measure::Host, private cache::Origin {
 public:
  AttemptHost(v1::AttemptId id, SharedAgent& agent, cache::TreeCache& cache,
              MachineWatch& watch, rpc::Connection& lab, std::stop_token stop)
      : id_(std::move(id)),
        agent_(agent),
        cache_(cache),
        watch_(watch),
        lab_(lab),
        stop_(std::move(stop)) {}

  absl::StatusOr<Path> Fetch(const v1::Source& source) override;
  absl::Status Emit(const v1::Block& block) override;
  absl::Status Emit(const v1::LogChunk& chunk) override;
  absl::StatusOr<v1::GetBaselinesResponse> GetBaselines(
      const std::vector<v1::Baseline>& wanted) override;
  void MakeRoom(isolation::DiskAmount wanted) override {
    watch_.MakeRoom(wanted);
  }
  absl::Status Wait(absl::Duration duration) override;
  absl::StatusOr<std::string> StoreArtifacts(const Path& folder) override;

 private:
  absl::StatusOr<v1::Tree> Listing(const std::string& tree) override;
  absl::Status Blobs(const std::string& tree,
                     std::span<const std::string> digests,
                     const files::OlderVersions& older, const Path& scratch,
                     const Arrived& arrived) override;

  absl::Status Record(v1::AttemptEvent event);
  absl::Status RetryWhileTransient(
      const std::function<absl::Status()>& call) const;

  const v1::AttemptId id_;
  SharedAgent& agent_;
  cache::TreeCache& cache_;
  MachineWatch& watch_;
  rpc::Connection& lab_;
  const std::stop_token stop_;
  absl::Duration gathering_since_ = ReadClock().steady;
  std::vector<cache::TreeCache::Pin> pins_;
};

}  // namespace samerig::agentd
