#pragma once

#include <random>
#include <string>

#include "samerig/v1/result.pb.h"

namespace samerig::bench {

inline constexpr int kLaunchesInBlock = 8;

// Blocks and an outcome with the shape and size of a real attempt's: one parsed
// metric that gates, and the three that every launch records.
class MadeUpAttempt {
 public:
  MadeUpAttempt(const std::string& label, uint64_t seed);

  // Makes a block, and adds its values to outcome().
  v1::Block NextBlock();
  const v1::AttemptOutcome& outcome() const { return outcome_; }

 private:
  std::minstd_rand random_;
  std::normal_distribution<double> noise_{100, 1};
  v1::AttemptOutcome outcome_;
};

}  // namespace samerig::bench
