#pragma once

#include <atomic>
#include <stop_token>

#include "agent/cache/tree_cache.h"
#include "agent/daemon/options.h"
#include "agent/daemon/shared_agent.h"
#include "agent/devices/machine.h"
#include "agent/isolation/disk_use.h"

namespace samerig::agentd {

// The machine as the lab should see it: devices, labels and isolation.
v1::MachineInfo DescribeMachine(const Options& options,
                                const devices::Machine& machine,
                                const measure::Runner& runner);

// Keeps the core's picture of the machine, its disk and its cache current.
// Thread-safe.
class MachineWatch {
 public:
  MachineWatch(const Options& options, devices::Machine& machine,
               measure::Runner& runner, cache::TreeCache& cache)
      : options_(options), machine_(machine), runner_(runner), cache_(cache) {}

  // Drops cache entries that no job uses until `wanted` is free. Returns
  // whether that much is free.
  bool MakeRoom(isolation::DiskAmount wanted);
  // Looks at the disk, emptying the caches if that is needed to stay above the
  // floor.
  void CheckDisk();
  // Tells `agent` what was last seen. It never blocks.
  void Publish(core::Agent& agent);
  // Lifts quarantines, and has the devices probed soon. It never blocks.
  void Resume(uint64_t count);

  // Checks the disk and probes the devices as they fall due, until stopped.
  void Run(SharedAgent& agent, const std::stop_token& stop);

 private:
  const Options& options_;
  devices::Machine& machine_;
  measure::Runner& runner_;
  cache::TreeCache& cache_;
  std::atomic<bool> disk_low_ = false;
  std::atomic<bool> resumed_ = false;
};

}  // namespace samerig::agentd
