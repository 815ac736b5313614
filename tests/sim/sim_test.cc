// SAMERIG_SIM_SEEDS sets how many seeds run, and SAMERIG_SIM_FIRST the first.
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <cstdlib>
#include <iostream>

#include "common/base/log.h"
#include "tests/sim/scenario.h"
#include "tests/support/testing.h"

namespace samerig::sim {
namespace {

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  uint64_t value = otherwise;
  EXPECT_TRUE(text == nullptr || absl::SimpleAtoi(text, &value))
      << name << " must be a whole number";
  return value;
}

// Makes the coordinator behave as one with no fence: what an earlier attempt
// sends late is passed off as coming from the job's current attempt.
class FenceBreaker {
 public:
  void operator()(v1::SessionRequest& request) {
    for (v1::AttemptState& state : *request.mutable_attempts()) {
      v1::AttemptState& earlier = earlier_[state.id().job()];
      if (earlier.id().attempt() < state.id().attempt()) {
        v1::AttemptState late = std::exchange(earlier, state);
        late.mutable_events()->MergeFrom(state.events());
        state.mutable_events()->Swap(late.mutable_events());
      } else if (!state.events().empty()) {
        earlier = state;
      }
    }
  }

 private:
  std::map<uint64_t, v1::AttemptState> earlier_;
};

class SimTest : public testing::Test {
 protected:
  SimTest() { ConfigureLog(LogLevel::kError, LogFormat::kText); }
};

TEST_F(SimTest, ThePromisesHoldUnderEveryFault) {
  const uint64_t first = Setting("SAMERIG_SIM_FIRST", 1);
  const uint64_t seeds = Setting("SAMERIG_SIM_SEEDS", 200);
  std::map<std::string, uint64_t> totals;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    const sim::Run run = Simulate(seed);
    EXPECT_EQ(run.violation, "")
        << "replay with SAMERIG_SIM_SEEDS=1 SAMERIG_SIM_FIRST=" << seed;
    for (const auto& [what, count] : run.counts) totals[what] += count;
  }
  std::cout << seeds << " seeds: "
            << absl::StrJoin(totals, ", ", absl::PairFormatter(" ")) << "\n";
  if (seeds < 100) return;
  for (const char* met : {"results", "retries", "twins refused"}) {
    EXPECT_GT(totals[met], seeds / 10) << "the runs met too few " << met;
  }
}

TEST_F(SimTest, ASeedReplays) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    EXPECT_EQ(Simulate(seed).counts, Simulate(seed).counts);
  }
}

TEST_F(SimTest, CatchesABrokenFence) {
  std::string violation;
  for (uint64_t seed = 1; seed <= 100 && violation.empty(); ++seed) {
    violation = Simulate(seed, FenceBreaker()).violation;
  }
  EXPECT_THAT(violation, testing::HasSubstr("stored under another attempt"));
}

}  // namespace
}  // namespace samerig::sim
