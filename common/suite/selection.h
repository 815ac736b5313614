// The user's flags, checked and ready to apply.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/parsers/pattern.h"
#include "common/suite/plan.h"
#include "common/suite/suite.h"

namespace samerig::suite {

// One `--target` or `--on`.
struct WantedTarget {
  // Its name in the batch.
  std::string name;
  // The suite's target that it narrows. Empty for `--on`.
  std::string narrows;
  std::vector<v1::Need> needs;
};

struct CheckedSelection {
  static absl::StatusOr<CheckedSelection> Read(const Selection& selection);

  // Sets what the flags override, but for `prepare`, whose variables the
  // caller fills in.
  void Apply(v1::JobSpec& spec) const;
  // Whether `--allow-failure` names the job.
  bool AllowsFailure(const v1::JobSpec& spec) const;

  std::vector<WantedTarget> targets;
  // Null where the flag was not given.
  std::unique_ptr<RE2> filter;
  std::unique_ptr<RE2> allow_failure;
  std::string gate;
  std::map<std::string, std::string> env;
  std::optional<double> margin;
  std::optional<double> require;
  std::string prepare;
  std::optional<int> max_blocks;
  double budget_seconds = 0;
};

}  // namespace samerig::suite
