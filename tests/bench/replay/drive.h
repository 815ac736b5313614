// Runs a job through the product's Comparison, as an agent does.
#pragma once

#include <functional>

#include "common/judge/comparison.h"

namespace samerig::replay {

struct Workload {
  // How many metrics a launch gives. Lower is better in each.
  size_t metrics = 1;
  // The value of one metric in the next launch of a side.
  std::function<double(v1::Side, size_t metric)> measure;
  // For screening: the baselines that the coordinator would send. RunAttempt
  // fills in their metrics' names.
  v1::GetBaselinesResponse baselines;
};

// Runs one attempt at `job`. The results are in the order of the metrics, and
// `launches` is filled in. Each block claims to take kCheapSeconds, so that the
// judge adds none of the extra pairs that it gives to cheap jobs. `on_block`
// gets each block after the judge has added its stakes.
v1::AttemptOutcome RunAttempt(
    const v1::JobSpec& job, double alpha, uint64_t seed,
    const Workload& workload,
    const std::function<void(const v1::Block&)>& on_block = {});

inline bool IsFlagged(v1::Verdict verdict) {
  return verdict == v1::VERDICT_REGRESSED || verdict == v1::VERDICT_IMPROVED;
}

// The share of trials in which something held, or the mean of a figure.
class Mean {
 public:
  void Add(double value) {
    sum_ += value;
    ++count_;
  }
  void Count(bool held) { Add(held ? 100 : 0); }
  double value() const { return count_ > 0 ? sum_ / count_ : 0; }

 private:
  double sum_ = 0;
  double count_ = 0;
};

// Prints how a figure stands against its target, and returns whether it is met.
bool AtMost(const std::string& what, double figure, double target);
bool AtLeast(const std::string& what, double figure, double target);

}  // namespace samerig::replay
