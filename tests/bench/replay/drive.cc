#include "tests/bench/replay/drive.h"

#include <absl/strings/str_format.h>

#include <string>

#include "common/judge/baseline_rounds.h"
#include "common/judge/rule.h"

namespace samerig::replay {
namespace {

v1::Block RunBlock(const judge::Step& step, const Workload& workload) {
  v1::Block block;
  block.set_kind(step.kind);
  block.set_seconds(judge::kCheapSeconds);
  for (const size_t index : step.sides) {
    const v1::Side side =
        index == judge::kBase ? v1::SIDE_BASE : v1::SIDE_CANDIDATE;
    v1::Launch& launch = *block.add_launches();
    launch.set_side(side);
    for (size_t metric = 0; metric < workload.metrics; ++metric) {
      v1::Sample& sample = *launch.add_samples();
      sample.set_metric(std::to_string(metric));
      sample.set_better(v1::BETTER_LOWER);
      sample.set_value(workload.measure(side, metric));
    }
  }
  return block;
}

v1::AttemptOutcome RunRound(
    const v1::Assignment& round, uint32_t launches, const Workload& workload,
    const std::function<void(const v1::Block&)>& on_block) {
  using Action = judge::Step::Action;
  judge::Comparison comparison(round);
  for (judge::Step step; (step = comparison.Next(0)).action != Action::kStop;) {
    if (step.action == Action::kRun) {
      v1::Block block = RunBlock(step, workload);
      comparison.Add(block);
      if (on_block) on_block(block);
      launches += step.sides.size();
      continue;
    }
    v1::GetBaselinesResponse answer = workload.baselines;
    for (int i = 0; i < answer.baselines_size(); ++i) {
      answer.mutable_baselines(i)->set_metric(std::to_string(i));
    }
    comparison.SetBaselines(answer);
  }
  v1::AttemptOutcome outcome;
  outcome.set_launches(launches);
  comparison.Finish(outcome);
  return outcome;
}

bool Print(const std::string& what, double figure, const char* bound,
           double target, bool met) {
  absl::PrintF("  %-58s %6.1f  %-8s %5.1f  %s\n", what, figure, bound, target,
               met ? "met" : "MISSED");
  return met;
}

}  // namespace

v1::AttemptOutcome RunAttempt(
    const v1::JobSpec& job, double alpha, uint64_t seed,
    const Workload& workload,
    const std::function<void(const v1::Block&)>& on_block) {
  v1::Assignment assignment;
  *assignment.mutable_job() = job;
  assignment.set_alpha(alpha);
  assignment.mutable_id()->set_seed(seed);
  judge::BaselineRounds rounds(assignment);
  while (const v1::Assignment* round = rounds.Next(0)) {
    rounds.Add(RunRound(*round, rounds.launches(), workload, on_block));
  }
  return rounds.Finish();
}

bool AtMost(const std::string& what, double figure, double target) {
  return Print(what, figure, "at most", target, figure <= target);
}

bool AtLeast(const std::string& what, double figure, double target) {
  return Print(what, figure, "at least", target, figure >= target);
}

}  // namespace samerig::replay
