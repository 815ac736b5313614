// An attempt's time: what it may still spend, and how long it waits for a
// disturbed device.
#pragma once

#include <cstddef>

#include "samerig/v1/agent.pb.h"

namespace samerig::judge {

// After this many disturbed blocks in a row, the job stops as at its cap.
inline constexpr int kMostDisturbed = 16;

class AttemptTime {
 public:
  explicit AttemptTime(const v1::Assignment& assignment);

  void SetElapsed(double seconds) { elapsed_ = seconds; }
  void Add(const v1::Block& block);

  // Infinite without a budget.
  double left() const { return limit_ - elapsed_; }
  // Whether it is the batch's grant that runs out first, and not the job's own
  // budget.
  bool granted() const { return granted_; }
  // How long this many launches will take, going by those so far.
  double Cost(double launches) const;
  // How many of them fit in the time that is left, but at least one.
  size_t Affordable(size_t launches) const;

  // Whether the device has been disturbed for as long as the job can wait.
  bool GaveUp() const;
  // How long to wait before the next block.
  double TakeWait();
  uint32_t disturbed_blocks() const { return disturbed_blocks_; }

 private:
  double limit_;
  bool granted_ = false;
  double longest_wait_;
  double elapsed_ = 0;
  // A mean that favours the latest launches, and forgets the warm-up.
  double launch_seconds_ = 0;
  bool past_warm_up_ = false;
  uint32_t disturbed_blocks_ = 0;
  // Since the last block that counted.
  int disturbed_in_a_row_ = 0;
  double waited_ = 0;
};

}  // namespace samerig::judge
