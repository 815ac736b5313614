// One result of a job while it is being measured.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/judge/rule.h"
#include "samerig/v1/result.pb.h"

namespace samerig::judge {

// What counts as a change. See v1::MetricSpec.
struct Tolerance {
  double margin = 0;
  double absolute_margin = 0;
  double resolution = 0;
  bool exact = false;
  // The slowdown that must be ruled out.
  double require = 0;
};

// The values of some launches, by side and in launch order.
struct Values {
  std::vector<double>& Of(v1::Side side) {
    return side == v1::SIDE_BASE ? base : candidate;
  }
  void Append(const Values& more);

  std::vector<double> base;
  std::vector<double> candidate;
};

struct Series {
  // Whether pairs can give it a verdict.
  bool tested() const { return gates && paired(); }
  bool paired() const { return on_base && on_candidate && !failed; }

  // How much worse `candidate` is than `base`, in margins.
  double Worsening(double base, double candidate) const;
  // The rule for this series, given its values so far. `alpha` is its share of
  // the chance of a false alarm.
  Rule RuleFor(double alpha) const;

  std::string label;
  std::string metric;
  // The unit that every value here is converted to.
  std::string unit;
  v1::Better better = v1::BETTER_UNSPECIFIED;
  Tolerance tolerance;
  // The step of the last printed digit, at its finest over all launches. Absent
  // if printing does not limit the precision.
  std::optional<double> last_digit;
  bool built_in = false;
  bool total_memory = false;
  bool gates = false;

  // Whether the first launch of each side gave it. All later ones must agree.
  bool on_base = false;
  bool on_candidate = false;
  // Whether the series is listed as a failure, and so takes no more values.
  bool failed = false;

  // From the latest block.
  Values latest;
  // From the counted pairs.
  Values counted;
  Pairs pairs;
  // Whether the pairs were restarted, each now from fresh state.
  bool fresh = false;
  // From a shuffled block, for as long as that may confirm a slowdown.
  std::optional<Values> shuffled;
  // From the counted one-sided blocks.
  std::vector<double> alone;
  // The branch's earlier values, one per run and oldest first. Empty unless the
  // job is screened.
  std::vector<double> history;
  // What the base build gave in earlier runs. Only these values can clear the
  // series without pairs.
  std::vector<double> level;
  // v1::Baseline's `build` and `regressed`. If `baseline` is not 0, the pairs
  // run in a later round: see BaselineRounds.
  uint32_t baseline = 0;
  bool regressed = false;
  // The history's unit, if the history is unusable because it does not convert.
  std::optional<std::string> unconvertible_history_unit;

  // The final result, once there is a verdict.
  std::optional<v1::Result> settled;
};

}  // namespace samerig::judge
