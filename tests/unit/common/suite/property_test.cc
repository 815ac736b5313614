#include <absl/strings/str_cat.h>

#include <random>
#include <set>

#include "common/suite/plan.h"
#include "tests/fuzz/properties.h"
#include "tests/support/testing.h"

namespace samerig::suite {
namespace {

TEST(SuitePropertyTest, ADamagedSuiteGivesSoundJobsOrAFileAndLine) {
  int accepted = 0;
  for (const char* name : {"umf", "gromacs", "velocity-bench", "benchdnn"}) {
    const std::string path = absl::StrCat("deploy/suites/", name, ".yaml");
    ASSERT_OK_AND_ASSIGN(const std::string text, ReadFile(path));
    for (uint32_t seed = 1; seed <= 50; ++seed) {
      std::mt19937 random(seed);
      const absl::StatusOr<Plan> plan =
          PlanText(path, fuzz::Damage(text, random), {.check_only = true});
      EXPECT_OK(fuzz::CheckPlan(plan)) << path << ", seed " << seed;
      accepted += plan.ok() ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, 200);
}

TEST(SuitePropertyTest, EachRowOfAMatrixRunsOrIsSkippedOnceOnEachTarget) {
  for (uint32_t seed = 1; seed <= 50; ++seed) {
    std::mt19937 random(seed);
    std::string name = "b";
    std::string matrix;
    size_t rows = 1;
    for (int axis = random() % 4; axis > 0; --axis) {
      const size_t values = 1 + random() % 4;
      rows *= values;
      absl::StrAppend(&name, "/${a", axis, ".n}");
      absl::StrAppend(&matrix, "a", axis, ": [");
      constexpr const char* kReaches[] = {"", ", only: x", ", only: [x, y]",
                                          ", skip: {y: why}"};
      for (size_t n = 0; n < values; ++n)
        absl::StrAppend(&matrix, "{n: ", n, kReaches[random() % 4], "}, ");
      matrix += "], ";
    }
    ASSERT_OK_AND_ASSIGN(
        const Plan plan,
        PlanText("s.yaml",
                 absl::StrCat(
                     "{targets: {x: {}, y: {}, z: {}}, benchmarks: [{name: '",
                     name, "', command: c, matrix: {", matrix, "}}]}"),
                 {}));
    std::set<std::string> seen;
    for (const PlannedJob& job : plan.jobs)
      seen.insert(job.spec.name() + job.spec.target());
    for (const v1::Skip& skip : plan.skipped)
      seen.insert(skip.benchmark() + skip.target());
    EXPECT_EQ(seen.size(), 3 * rows) << "seed " << seed;
    EXPECT_EQ(plan.jobs.size() + plan.skipped.size(), 3 * rows)
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace samerig::suite
