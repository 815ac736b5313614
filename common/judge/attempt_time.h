// Tracks how much time an attempt may still spend, and how long it should wait
// for a disturbed device.
#pragma once

#include <cstddef>

#include "samerig/v1/agent.pb.h"

namespace samerig::judge {

// After this many disturbed blocks in a row, the job stops, and its undecided
// results are inconclusive.
inline constexpr int kMaxDisturbedBlocks = 16;

class AttemptTime {
 public:
  explicit AttemptTime(const v1::Assignment& assignment);

  void SetElapsed(double seconds) { elapsed_ = seconds; }
  void Add(const v1::Block& block);

  // The seconds left. Infinite if there is no budget.
  double left() const { return limit_ - elapsed_; }
  // Whether the limit is the time granted from the batch's budget, rather than
  // the job's own budget.
  bool granted() const { return granted_; }
  // How long this many launches will take, going by those so far.
  double Cost(double launches) const;
  // How many of `launches` fit in the time that is left, but at least one.
  size_t Affordable(size_t launches) const;

  // Whether the device has been disturbed for as long as the job can wait.
  bool GaveUp() const;
  // Returns the seconds to wait before the next block, and counts them as
  // waited.
  double TakeWait();
  uint32_t disturbed_blocks() const { return disturbed_blocks_; }

 private:
  double limit_;
  bool granted_ = false;
  double longest_wait_;
  double elapsed_ = 0;
  // The time of one launch: a moving average that leaves out the warm-up once
  // another block has run.
  double launch_seconds_ = 0;
  bool past_warm_up_ = false;
  uint32_t disturbed_blocks_ = 0;
  // Both are reset by a block that is not disturbed.
  int disturbed_in_a_row_ = 0;
  double waited_ = 0;
};

}  // namespace samerig::judge
