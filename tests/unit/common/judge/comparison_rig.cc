#include "tests/unit/common/judge/comparison_rig.h"

#include <array>

#include "common/judge/outcome.h"
#include "common/judge/stakes.h"
#include "common/judge/tally.h"

namespace samerig::judge {
namespace {

v1::Failure FailureOf(const std::string& label, const FakeLaunch& fake,
                      v1::Failure::Kind kind) {
  v1::Failure failure;
  failure.set_benchmark(label);
  failure.set_side(fake.base ? v1::SIDE_BASE : v1::SIDE_CANDIDATE);
  failure.set_variant(fake.variant);
  failure.set_kind(kind);
  failure.set_detail("wrong in turn " + std::to_string(fake.turn));
  return failure;
}

std::string VariantOf(const v1::JobSpec& job, size_t index) {
  if (index == kBase) return "";
  return index == kCandidate
             ? job.candidate().variant()
             : job.other_candidates(static_cast<int>(index) - 2).variant();
}

v1::Launch LaunchOf(FakeLaunch fake) {
  fake.AddSample("job", "wall_time", fake.wall_time, "s");
  fake.AddSample("job", "cpu_time", fake.wall_time / 2, "s");
  fake.AddSample("job", "peak_memory", 4096, "B");
  v1::Launch launch = fake.seen;
  launch.set_side(fake.base ? v1::SIDE_BASE : v1::SIDE_CANDIDATE);
  launch.set_variant(fake.variant);
  launch.mutable_samples()->Add(fake.samples.begin(), fake.samples.end());
  return launch;
}

}  // namespace

void FakeLaunch::AddSample(const std::string& label, const std::string& metric,
                           double value, const std::string& unit,
                           v1::Better better) {
  v1::Sample& sample = samples.emplace_back();
  sample.set_benchmark(label);
  sample.set_metric(metric);
  sample.set_value(value);
  sample.set_unit(unit);
  sample.set_better(better);
}

Script Times(std::vector<double> base, std::vector<double> candidate) {
  return [base = std::move(base),
          candidate = std::move(candidate)](FakeLaunch& launch) {
    const std::vector<double>& values = launch.base ? base : candidate;
    launch.Time(values[launch.turn % values.size()]);
  };
}

ComparisonRig::ComparisonRig(const std::string& more)
    : job(Proto<v1::JobSpec>("name: 'job' " + more)) {
  job.set_margin(0.02);
}

const v1::AttemptOutcome& ComparisonRig::Run(const Script& script) {
  *assignment.mutable_job() = job;
  assignment.set_alpha(alpha);
  assignment.mutable_id()->set_seed(seed);
  assignment.mutable_aliases()->insert(aliases.begin(), aliases.end());
  Comparison comparison(assignment);
  outcome.Clear();
  blocks.clear();
  emitted.clear();
  launches = 0;
  elapsed = 0;
  std::map<size_t, size_t> turns;
  std::map<size_t, size_t> refreshes;
  v1::BatchBookkeeping no_groups;
  for (Step step;
       blocks.size() < most_blocks &&
       (step = comparison.Next(elapsed)).action != Step::Action::kStop;) {
    if (step.action == Step::Action::kFetchBaselines) {
      v1::GetBaselinesResponse response;
      response.mutable_baselines()->Add(baselines.begin(), baselines.end());
      response.mutable_builds()->Add(builds.begin(), builds.end());
      comparison.SetBaselines(response);
      continue;
    }
    elapsed += step.wait_seconds;
    v1::Block block;
    block.set_kind(step.kind);
    block.set_seconds(launch_seconds * static_cast<double>(step.sides.size()));
    elapsed += block.seconds();
    if (step.judged && disturbed(blocks.size()))
      block.set_disturbed("thermal throttling");
    blocks.emplace_back();
    for (const size_t index : step.sides) {
      FakeLaunch fake = {.base = index == kBase,
                         .variant = VariantOf(job, index),
                         .turn = turns[index]++,
                         .refreshes = refreshes[index] += step.refresh ? 1 : 0};
      script(fake);
      blocks.back() += static_cast<char>('A' + index);
      fake.seen.set_index(launches++);
      if (fake.crashes) {
        comparison.LaunchFailed(FailureOf("job", fake, v1::Failure::KIND_EXIT),
                                block);
        break;
      }
      for (const std::string& label : fake.errors) {
        comparison.ResultFailed(
            FailureOf(label, fake, v1::Failure::KIND_OUTPUT));
      }
      comparison.LeftBehind(index, fake.processes_left, fake.left_working);
      if (!step.check_state) fake.seen.clear_left_state();
      *block.add_launches() = LaunchOf(std::move(fake));
    }
    if (block.launches_size() < std::ssize(step.sides)) continue;
    comparison.Add(block);
    AddStakes(block, job, bookkeeping, no_groups);
    emitted.push_back(std::move(block));
  }
  comparison.Finish(outcome);
  outcome.set_seconds(elapsed);
  return outcome;
}

int ComparisonRig::ExitCode(bool strict) const {
  v1::BatchSpec spec;
  spec.set_strict(strict);
  v1::Job done;
  *done.mutable_spec() = job;
  *done.mutable_outcome() = outcome;
  v1::Batch batch;
  v1::BatchBookkeeping batch_bookkeeping;
  Tally(spec, done, batch, batch_bookkeeping);
  Conclude(spec, batch_bookkeeping, batch);
  return judge::ExitCode(batch.outcome());
}

v1::Result ComparisonRig::Result(const std::string& metric,
                                 const std::string& label) const {
  for (const v1::Result& result : outcome.results()) {
    if (result.metric() == metric && result.benchmark() == label) return result;
  }
  return {};
}

void ComparisonRig::AddHistory(const std::vector<double>& values,
                               const std::string& unit) {
  v1::Baseline& baseline = baselines.emplace_back();
  baseline.set_benchmark("job");
  baseline.set_metric("time");
  baseline.set_unit(unit);
  baseline.mutable_values()->Assign(values.begin(), values.end());
  const auto latest =
      std::span(values).last(std::min<size_t>(values.size(), 5));
  baseline.mutable_base_values()->Assign(latest.begin(), latest.end());
}

}  // namespace samerig::judge
