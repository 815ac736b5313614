#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "tests/unit/agent/measure/runner_rig.h"

namespace samerig::measure {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;

TEST(PreloadTest, APreloadMustBeLoaded) {
  RunnerRig rig;
  ASSERT_OK(rig.Open());
  const std::string job =
      "warmup: 1 env { key: 'LD_PRELOAD' value: 'libm.so.6' }";
  const v1::AttemptOutcome loaded = rig.Run(job, "true");
  EXPECT_CLEAN(loaded);
  EXPECT_THAT(loaded.candidate_loaded(), Contains(EndsWith("/libm.so.6")));

  if (!absl::StartsWith(ReadFile("/sbin/ldconfig").value_or(""), "\177ELF")) {
    GTEST_SKIP() << "the rest needs a static /sbin/ldconfig";
  }
  const v1::AttemptOutcome ignored =
      rig.Run(job + "command { argv: ['/sbin/ldconfig', '--version'] }");
  ASSERT_EQ(ignored.failures_size(), 1);
  EXPECT_THAT(ignored.failures(0).detail(), HasSubstr("never loaded"));
}

}  // namespace
}  // namespace samerig::measure
