#include "common/judge/attempt_time.h"

#include <algorithm>
#include <cmath>

namespace samerig::judge {
namespace {

// One disturbed block is repeated at once. Then the wait doubles.
constexpr double kFirstWaitSeconds = 0.1;
constexpr double kLongestWaitSeconds = 60;
constexpr double kLatestWeight = 0.25;

}  // namespace

AttemptTime::AttemptTime(const v1::Assignment& assignment) {
  const v1::JobSpec& job = assignment.job();
  limit_ = job.budget_seconds() > 0
               ? job.budget_seconds() - assignment.last_turn().seconds()
               : HUGE_VAL;
  granted_ =
      assignment.has_grant_seconds() && assignment.grant_seconds() < limit_;
  if (granted_) limit_ = assignment.grant_seconds();
  longest_wait_ = job.timeout_seconds() > 0 ? job.timeout_seconds() : HUGE_VAL;
}

void AttemptTime::Add(const v1::Block& block) {
  const bool warm_up = block.kind() == v1::Block::KIND_WARMUP;
  if (!block.disturbed().empty()) {
    ++disturbed_blocks_;
    ++disturbed_in_a_row_;
    return;
  }
  disturbed_in_a_row_ = 0;
  waited_ = 0;
  if (warm_up && past_warm_up_) return;
  const double seconds = block.seconds() / std::max(block.launches_size(), 1);
  launch_seconds_ =
      std::lerp(launch_seconds_, seconds, past_warm_up_ ? kLatestWeight : 1);
  past_warm_up_ = !warm_up;
}

double AttemptTime::Cost(double launches) const {
  return launches * launch_seconds_;
}

size_t AttemptTime::Affordable(size_t launches) const {
  if (std::isinf(limit_)) return launches;
  if (launch_seconds_ == 0) return 1;
  return static_cast<size_t>(
      std::clamp(left() / launch_seconds_, 1.0, static_cast<double>(launches)));
}

bool AttemptTime::GaveUp() const {
  return disturbed_in_a_row_ >= kMaxDisturbedBlocks ||
         waited_ >= longest_wait_ || (disturbed_in_a_row_ > 0 && left() <= 0);
}

double AttemptTime::TakeWait() {
  if (disturbed_in_a_row_ < 2) return 0;
  const double wait = std::min(
      {std::ldexp(kFirstWaitSeconds, disturbed_in_a_row_ - 2),
       kLongestWaitSeconds, longest_wait_ - waited_, std::max(left(), 0.0)});
  waited_ += wait;
  return wait;
}

}  // namespace samerig::judge
