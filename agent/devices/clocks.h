#pragma once

#include <absl/status/status.h>

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "agent/devices/options.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// Locks GPU clocks and CPU governors. The original values are saved to disk
// before anything is changed, so that they can be restored after a crash. Jobs
// may hold the same setting at once. Thread-safe.
class ClockLocks {
 public:
  // Puts back what an earlier agent with this state folder left locked.
  // `options` must outlive it.
  explicit ClockLocks(const Options& options);

  // Holds all of `settings`, or fails and holds none.
  absl::Status Hold(std::span<const wire::Setting> settings);
  void Release(std::span<const wire::Setting> settings);
  // Tries again to restore the settings whose restore failed.
  void Retry();

  // The settings whose last lock or restore failed.
  std::vector<v1::Finding> Findings() const;

 private:
  struct Held {
    wire::Setting setting;
    int holders = 0;
  };

  Held* Find(const wire::Setting& setting);
  absl::Status Apply(const wire::Setting& setting, const std::string& value);
  absl::Status Save();
  void RestoreUnheld();
  // A null `finding` withdraws the earlier one.
  void Report(const wire::Setting& setting, std::optional<v1::Finding> finding);

  const Options& options_;
  const Path journal_;
  // Held across calls to drivers.
  std::mutex mutex_;
  // Keeps a second process from undoing a living agent's locks.
  Fd ownership_;
  std::vector<Held> held_;

  mutable std::mutex problems_mutex_;
  // By target.
  std::map<std::string, v1::Finding> problems_;
};

}  // namespace samerig::devices
