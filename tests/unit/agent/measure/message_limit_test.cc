#include "agent/measure/message_limit.h"

#include "tests/support/testing.h"

namespace samerig::measure {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

TEST(MessageLimitTest, FailuresGiveUpTheirOutputFirst) {
  v1::AttemptOutcome outcome;
  outcome.add_results()->set_benchmark("sound");
  for (int i = 0; i < 10'000; ++i) {
    outcome.add_failures()->set_output_tail(std::string(4096, 'x'));
  }
  FitOutcome(v1::JobSpec(), outcome);
  EXPECT_EQ(outcome.results_size(), 1);
  ASSERT_EQ(outcome.failures_size(), 10'000);
  EXPECT_EQ(outcome.failures(0).output_tail().size(), 4096);
  EXPECT_LT(outcome.ByteSizeLong(), kMiB);
}

TEST(MessageLimitTest, ResultsThatCannotBeSentBecomeAFailure) {
  v1::JobSpec job;
  job.set_name("wide");
  v1::AttemptOutcome outcome;
  outcome.add_results()->mutable_candidate()->mutable_values()->Resize(5 * kMiB,
                                                                       1);
  FitOutcome(job, outcome);
  EXPECT_TRUE(outcome.results().empty());
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_EQ(outcome.failures(0).benchmark(), "wide");
  EXPECT_EQ(outcome.failures(0).kind(), v1::Failure::KIND_OUTPUT);
  EXPECT_THAT(outcome.failures(0).detail(), testing::HasSubstr("32 MiB"));
}

}  // namespace
}  // namespace samerig::measure
