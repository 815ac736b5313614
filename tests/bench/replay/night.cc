// A model of a real night: its commands and their noise from night to night are
// recorded, but launch times and the noise of single launches are estimates.
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "common/judge/regressions.h"
#include "common/judge/rule.h"
#include "common/stats/screening.h"
#include "common/stats/shuffle.h"
#include "common/stats/summary.h"
#include "tests/bench/replay/drive.h"
#include "tests/bench/replay/sections.h"

namespace samerig::replay {
namespace {

// The slowdowns, in percent, whose rate of detection is measured.
constexpr int kShifts[] = {5, 10, 20};
// A recorded value is a median of three, which has 2/3 of a launch's deviation.
constexpr double kLaunchOverNight = 1.5;

constexpr double kScriptsMinutes = 39;

enum class Mode { kScripts, kPairs, kScreened };

struct Plan {
  const char* name;
  Mode mode;
  double margin = 0.02;
  // The size of a random offset that both sides share for one night, in units
  // of the recorded noise. It cancels out in pairs, but misleads a comparison
  // with history.
  double drift = 0;
  double most_minutes = 0;
  // One command stays this many percent slower, with an open regression.
  int open_regression = 0;
};

// Draws real, heavy-tailed noise with a robust deviation of 1.
class UnitNoise {
 public:
  explicit UnitNoise(const std::vector<Trace>& traces) {
    for (const Trace& trace : traces) {
      const double level = stats::Median(trace);
      const double scale = stats::RobustNoise(trace);
      if (scale == 0) continue;
      for (double value : trace)
        pool_.push_back(std::log(value / level) / scale);
    }
  }
  double Draw(stats::Random& random) const {
    return pool_[random() % pool_.size()];
  }

 private:
  std::vector<double> pool_;
};

double RelativeDeviation(const std::vector<double>& values) {
  const auto n = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
  double squares = 0;
  for (double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (n - 1)) / mean;
}

// The method of the intel/llvm scripts: up to 5 rounds of 3 launches, for as
// long as any metric deviates by over 2%. Each median is then compared with
// that of the night before.
v1::AttemptOutcome RunScripts(double margin, const Workload& workload) {
  std::vector<std::vector<double>> values(workload.metrics);
  for (bool noisy = true; noisy && values[0].size() < 15;) {
    noisy = false;
    for (size_t metric = 0; metric < values.size(); ++metric) {
      for (int i = 0; i < 3; ++i) {
        values[metric].push_back(workload.measure(v1::SIDE_CANDIDATE, metric));
      }
      noisy |= RelativeDeviation(values[metric]) > 0.02;
    }
  }
  v1::AttemptOutcome outcome;
  outcome.set_launches(values[0].size());
  for (size_t metric = 0; metric < values.size(); ++metric) {
    v1::Result& result = *outcome.add_results();
    const double median = stats::Median(values[metric]);
    result.mutable_candidate()->set_median(median);
    const auto& history =
        workload.baselines.baselines(static_cast<int>(metric)).values();
    if (history.empty()) continue;
    const double change = median / *history.rbegin() - 1;
    if (change > margin) result.set_verdict(v1::VERDICT_REGRESSED);
    if (change < -margin) result.set_verdict(v1::VERDICT_IMPROVED);
  }
  return outcome;
}

// Runs one plan night after night. Each night's results become history for the
// next.
class NightlyRuns {
 public:
  NightlyRuns(const Plan& plan, const std::vector<Command>& commands,
              const UnitNoise& noise)
      : plan_(plan), commands_(commands), noise_(noise) {
    if (plan.mode == Mode::kPairs) job_.mutable_base();
    job_.set_margin(plan.margin);
    job_.set_warmup(1);
    if (plan.mode == Mode::kScreened) job_.set_against("main");
    for (const Command& command : commands) {
      v1::GetBaselinesResponse& known = known_.emplace_back();
      known.add_builds();
      known.add_builds()->set_tree("the first night's");
      for (size_t i = 0; i < command.noise.size(); ++i) known.add_baselines();
    }
  }

  // A night that is not `counted` only fills the history.
  void RunNight(bool counted) {
    // The command with the open regression is drawn anew each night.
    const size_t slow = plan_.open_regression > 0 && counted
                            ? random_() % commands_.size()
                            : SIZE_MAX;
    double seconds = 0;
    bool alarm = false;
    for (size_t i = 0; i < commands_.size(); ++i) {
      for (int shift : kShifts) {
        if (!counted) break;
        const v1::AttemptOutcome slower = Run(i, shift);
        for (const v1::Result& result : slower.results()) {
          power_[shift].Count(result.verdict() == v1::VERDICT_REGRESSED);
        }
      }
      const v1::AttemptOutcome outcome =
          i == slow ? Run(i, plan_.open_regression, /*regressed=*/true)
                    : Run(i, 0);
      seconds += outcome.launches() * commands_[i].seconds;
      if (i == slow) continue;
      for (int metric = 0; metric < outcome.results_size(); ++metric) {
        const v1::Result& result = outcome.results(metric);
        alarm |= IsFlagged(result.verdict());
        Remember(result, *known_[i].mutable_baselines(metric));
      }
    }
    if (!counted) return;
    minutes_.Add(seconds / 60);
    alarms_.Count(alarm);
  }

  void Print() const {
    absl::PrintF("  %-41s %7.1f %7.1f %11s", plan_.name, minutes_.value(),
                 alarms_.value(), "");
    for (const auto& [shift, power] : power_) {
      absl::PrintF(" %5.1f", power.value());
    }
    absl::PrintF("\n");
  }

  double minutes() const { return minutes_.value(); }

 private:
  static void Keep(double value,
                   google::protobuf::RepeatedField<double>& latest) {
    latest.Add(value);
    if (std::cmp_greater(latest.size(), stats::kHistoryRuns))
      latest.erase(latest.begin());
  }

  // Adds `result` to history as the coordinator does. The first night's build
  // is the baseline, and gets a new value only when pairs run.
  static void Remember(const v1::Result& result, v1::Baseline& known) {
    Keep(result.candidate().median(), *known.mutable_values());
    if (known.build() == 0) {
      known.set_build(judge::kFallbackBaseline + 1);
      known.add_base_values(result.candidate().median());
    } else if (result.has_base()) {
      Keep(result.base().median(), *known.mutable_base_values());
    }
  }

  v1::AttemptOutcome Run(size_t command, int shift, bool regressed = false) {
    const std::vector<double>& scale = commands_[command].noise;
    std::vector<double> offsets(scale.size());
    for (double& offset : offsets) offset = plan_.drift * noise_.Draw(random_);
    Workload workload = {
        .metrics = scale.size(),
        .measure =
            [&](v1::Side side, size_t metric) {
              const double noise =
                  offsets[metric] + kLaunchOverNight * noise_.Draw(random_);
              return std::exp(scale[metric] * noise) *
                     (side == v1::SIDE_CANDIDATE ? 1 + shift / 100.0 : 1);
            },
        .baselines = known_[command]};
    for (v1::Baseline& baseline : *workload.baselines.mutable_baselines()) {
      baseline.set_regressed(regressed);
    }
    if (plan_.mode == Mode::kScripts) return RunScripts(plan_.margin, workload);
    return RunAttempt(job_, judge::JobAlpha(commands_.size()), random_(),
                      workload);
  }

  const Plan& plan_;
  const std::vector<Command>& commands_;
  const UnitNoise& noise_;
  v1::JobSpec job_;
  stats::Random random_{1};
  // The history of each command.
  std::vector<v1::GetBaselinesResponse> known_;
  Mean minutes_;
  Mean alarms_;
  std::map<int, Mean> power_;
};

constexpr Plan kPlans[] = {
    {"the intel/llvm scripts", Mode::kScripts},
    {"pairs throughout, margin 5%", Mode::kPairs, 0.05, 0, 50},
    {"pairs throughout, margin 2%", Mode::kPairs, 0.02, 0, 95},
    {"screened, margin 5%", Mode::kScreened, 0.05, 0, kScriptsMinutes},
    {"screened, margin 2%", Mode::kScreened, 0.02, 0, kScriptsMinutes},
    {"screened, margin 2%, drifting nights", Mode::kScreened, 0.02, 1},
    {"screened, margin 2%, one 20% regression", Mode::kScreened, 0.02, 0, 0,
     20}};

// Which plans must meet their time targets under a given shape of noise.
enum class Targets { kAll, kScreened, kNone };

bool ReplayShape(const char* name, const std::vector<Trace>& shape,
                 Targets targets, const std::vector<Command>& commands,
                 int nights) {
  absl::PrintF("\n%d nights of %d Battlemage commands, noise shaped as %s\n",
               nights, commands.size(), name);
  absl::PrintF("%-43s minutes  alarm%%  power %% at", "");
  for (int shift : kShifts) absl::PrintF(" %4d%%", shift);
  absl::PrintF("\n");
  const UnitNoise unit_noise(shape);
  std::vector<std::pair<const Plan*, double>> limited;
  for (const Plan& plan : kPlans) {
    if (plan.mode == Mode::kPairs && targets != Targets::kAll) continue;
    NightlyRuns lab(plan, commands, unit_noise);
    // Warm up twice over: once to fill the history, and once to replace it with
    // the values that the plan gives when its history is full.
    for (size_t i = 0; i < 2 * stats::kHistoryRuns; ++i) lab.RunNight(false);
    for (int i = 0; i < nights; ++i) lab.RunNight(true);
    lab.Print();
    if (plan.most_minutes > 0 && targets != Targets::kNone)
      limited.emplace_back(&plan, lab.minutes());
  }
  bool met = true;
  for (const auto& [plan, minutes] : limited)
    met &= AtMost(plan->name, minutes, plan->most_minutes);
  return met;
}

}  // namespace

bool ReplayNight(const std::vector<Command>& commands, const Noise& noise,
                 int nights) {
  // Screening's constants were tuned on Go's noise only, so the other two
  // shapes are independent checks.
  bool met = ReplayShape("Go's", noise.go, Targets::kAll, commands, nights);
  met &=
      ReplayShape("the GPU's", noise.gpu, Targets::kScreened, commands, nights);
  // The VM's noise has such heavy tails that even the scripts take over 39
  // minutes, so no target applies.
  met &= ReplayShape("the VM's", noise.vm_cpu, Targets::kNone, commands,
                     (nights + 4) / 5);
  return met;
}

}  // namespace samerig::replay
