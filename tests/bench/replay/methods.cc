#include "tests/bench/replay/methods.h"

#include <cmath>

#include "common/judge/rule.h"
#include "common/judge/stakes.h"
#include "common/judge/tally.h"
#include "common/stats/summary.h"
#include "tests/bench/replay/drive.h"

namespace samerig::replay {
namespace {

class Launcher {
 public:
  explicit Launcher(const Trial& trial) : trial_(trial), next_(trial.start) {}

  double Launch(v1::Side side) {
    return trial_.noise[next_++ % trial_.noise.size()] *
           (side == v1::SIDE_CANDIDATE ? trial_.factor : 1);
  }

  std::vector<double> Repeat(v1::Side side, size_t times) {
    std::vector<double> values(times);
    for (double& value : values) value = Launch(side);
    return values;
  }

 private:
  const Trial& trial_;
  size_t next_;
};

}  // namespace

bool MedianOfThreeFlags(const Trial& trial) {
  Launcher launcher(trial);
  const double base = stats::Median(launcher.Repeat(v1::SIDE_BASE, 3));
  return stats::Median(launcher.Repeat(v1::SIDE_CANDIDATE, 3)) / base - 1 >
         trial.margin;
}

bool UTestFlags(const Trial& trial) {
  constexpr double kEach = 10;
  Launcher launcher(trial);
  const std::vector<double> base = launcher.Repeat(v1::SIDE_BASE, kEach);
  double excess = 0;
  for (double b : launcher.Repeat(v1::SIDE_CANDIDATE, kEach)) {
    for (double a : base) excess += b > a ? 0.5 : b < a ? -0.5 : 0;
  }
  // The normal approximation, corrected for continuity.
  return excess > 0.5 + 1.96 * std::sqrt(kEach * kEach * (2 * kEach + 1) / 12);
}

v1::Report RunBatch(std::span<const Trial> trials, stats::Random& random) {
  v1::JobSpec spec;
  spec.mutable_base();
  spec.set_warmup(1);
  judge::GroupFinder groups;
  for (size_t i = 0; i < trials.size(); ++i) groups.Add(spec);
  v1::BatchBookkeeping bookkeeping;
  groups.OpenPools(bookkeeping);

  v1::Report report;
  v1::Batch& batch = *report.mutable_batch();
  for (const Trial& trial : trials) {
    spec.set_margin(trial.margin);
    Launcher launcher(trial);
    v1::JobBookkeeping job_bookkeeping;
    v1::Job& job = *report.add_jobs();
    *job.mutable_spec() = spec;
    *job.mutable_outcome() = RunAttempt(
        spec, judge::JobAlpha(trials.size()), random(),
        {.measure = [&](v1::Side side,
                        size_t) { return launcher.Launch(side); }},
        [&](const v1::Block& block) {
          judge::AddStakes(block, spec, job_bookkeeping, bookkeeping);
        });
    judge::Tally(batch.spec(), job, batch, bookkeeping);
  }
  judge::Conclude(batch.spec(), bookkeeping, batch);
  return report;
}

}  // namespace samerig::replay
