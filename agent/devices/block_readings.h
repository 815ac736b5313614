// Turns the GPU readings of one block into its telemetry, and finds whether the
// block was disturbed or a device failed.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <set>
#include <string>

#include "agent/devices/lease.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

class BlockReadings {
 public:
  // Readings of each GPU come in order, and list only foreign processes.
  void Add(const std::string& id, const wire::Reading& reading);
  BlockReport Finish(absl::Duration length) const;

 private:
  struct Track {
    wire::Reading first;
    wire::Reading last;
    double watts_sum = 0;
    int watts_count = 0;
  };

  void AddFaults(const std::string& id, const wire::Reading& reading);
  void AddEnergy(absl::Duration length, v1::Telemetry& telemetry) const;

  std::map<std::string, Track> tracks_;
  v1::Telemetry extremes_;
  std::set<std::string> reasons_;
  std::set<std::string> processes_;
  std::set<uint32_t> xids_;
  std::set<std::string> disturbances_;
  std::set<std::string> faults_;
};

}  // namespace samerig::devices
