#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "samerig/v1/agent.pb.h"

namespace samerig::sim {

struct Run {
  // The first promise that was broken, or empty.
  std::string violation;
  std::map<std::string, uint64_t> counts;
};

// Makes a small lab, gives it work and faults for a minute, then stops the
// faults and demands that all work ends. `shim` sits in the network, and may
// change each request on its way to the coordinator.
Run Simulate(uint64_t seed,
             std::function<void(v1::SessionRequest&)> shim = nullptr);

}  // namespace samerig::sim
