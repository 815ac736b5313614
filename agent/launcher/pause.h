#pragma once

#include <cstdint>
#include <ctime>

namespace samerig::launcher {

inline constexpr int64_t kNsPerMs = 1'000'000;

int64_t NowNs(clockid_t clock = CLOCK_MONOTONIC);

// Notices the pauses that send no signal: a frozen cgroup, a suspended machine.
// They show as a sleep that ends far too late.
class PauseWatch {
 public:
  // The longest that the caller may sleep between calls to WasPaused.
  static constexpr int kTickMs = 100;

  // Whether there was a pause since the last call, or since construction.
  bool WasPaused();

 private:
  int64_t awake_ns_ = NowNs(CLOCK_BOOTTIME);
};

}  // namespace samerig::launcher
