// Plays the agent's part around a Comparison, with launches made by a function.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/judge/comparison.h"
#include "common/judge/rule.h"
#include "samerig/v1/bookkeeping.pb.h"
#include "tests/support/testing.h"

namespace samerig::judge {

// One launch, for a script to fill in.
struct FakeLaunch {
  void AddSample(const std::string& label, const std::string& metric,
                 double value, const std::string& unit = "ms",
                 v1::Better better = v1::BETTER_LOWER);
  // Reports `value` as the metric `time` of the label `job`.
  void Time(double value) { AddSample("job", "time", value); }

  bool base = false;
  std::string variant;
  // How many launches this side has had before this one, warm-ups included, and
  // how often the side has been reset to what `setup` left.
  size_t turn = 0;
  size_t refreshes = 0;
  std::vector<v1::Sample> samples;
  // The built-in metric `wall_time`. The launch's `cpu_time` is half of it.
  double wall_time = 1;
  bool crashes = false;
  // Labels whose result is reported as an error.
  std::vector<std::string> errors;
  // What else the agent saw.
  v1::Launch seen;
  int processes_left = 0;
  bool left_working = false;
};

using Script = std::function<void(FakeLaunch&)>;

// A script that takes each side's `time` from its list, and starts the list
// again at its end.
Script Times(std::vector<double> base, std::vector<double> candidate);

struct ComparisonRig {
  // Sets up a job named `job`, with a margin of 2% and no warm-up. `more` holds
  // further JobSpec fields, in text format.
  explicit ComparisonRig(const std::string& more = "base {}");

  const v1::AttemptOutcome& Run(const Script& script);
  // The exit code of a batch of only the last run.
  int ExitCode(bool strict = false) const;
  // That result of the last run, or an empty one if there is none.
  v1::Result Result(const std::string& metric = "time",
                    const std::string& label = "job") const;
  void AddHistory(const std::vector<double>& values,
                  const std::string& unit = "ms");

  v1::JobSpec job;
  double alpha = JobAlpha(100);
  uint64_t seed = 1;
  // Run() overwrites its job, alpha and seed, and adds `aliases`. Tests may set
  // the other fields.
  v1::Assignment assignment;
  std::map<std::string, std::string> aliases;
  std::vector<v1::Baseline> baselines;
  std::vector<v1::Source> builds;
  // Says whether the block with this index is disturbed.
  std::function<bool(size_t)> disturbed = [](size_t) { return false; };
  double launch_seconds = 1;
  // The attempt is lost after this many blocks.
  size_t most_blocks = SIZE_MAX;

  v1::AttemptOutcome outcome;
  // Each block's sides, with A for the base and B, C... for candidates.
  std::vector<std::string> blocks;
  size_t launches = 0;
  double elapsed = 0;
  // What the coordinator would keep, over all runs.
  v1::JobBookkeeping bookkeeping;
  std::vector<v1::Block> emitted;
};

}  // namespace samerig::judge
