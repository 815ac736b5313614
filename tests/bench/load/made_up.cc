#include "tests/bench/load/made_up.h"

namespace samerig::bench {

MadeUpAttempt::MadeUpAttempt(const std::string& label, uint64_t seed)
    : random_(seed) {
  for (const char* metric : {"time", "wall_time", "cpu_time", "peak_memory"}) {
    v1::Result& result = *outcome_.add_results();
    result.set_benchmark(label);
    result.set_metric(metric);
    result.set_unit("us");
    result.set_better(v1::BETTER_LOWER);
    result.set_gates(outcome_.results_size() == 1);
    result.set_built_in(!result.gates());
    result.set_verdict(result.gates() ? v1::VERDICT_UNCHANGED
                                      : v1::VERDICT_MEASURED);
    result.mutable_base()->set_median(noise_(random_));
    result.mutable_candidate()->set_median(noise_(random_));
    result.set_change(result.candidate().median() / result.base().median() - 1);
    result.set_low(result.change() - 0.01);
    result.set_high(result.change() + 0.01);
  }
}

v1::Block MadeUpAttempt::NextBlock() {
  v1::Block block;
  for (int i = 0; i < kLaunchesInBlock; ++i) {
    const bool base = i % 2 == 0;
    v1::Launch& launch = *block.add_launches();
    launch.set_index(outcome_.launches() + i);
    launch.set_side(base ? v1::SIDE_BASE : v1::SIDE_CANDIDATE);
    for (v1::Result& result : *outcome_.mutable_results()) {
      v1::Sample& sample = *launch.add_samples();
      sample.set_benchmark(result.benchmark());
      sample.set_metric(result.metric());
      sample.set_unit(result.unit());
      sample.set_value(noise_(random_));
      (base ? result.mutable_base() : result.mutable_candidate())
          ->add_values(sample.value());
    }
  }
  outcome_.set_launches(outcome_.launches() + kLaunchesInBlock);
  return block;
}

}  // namespace samerig::bench
