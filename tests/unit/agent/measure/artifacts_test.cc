#include <absl/strings/str_cat.h>

#include "tests/unit/agent/measure/runner_rig.h"

namespace samerig::measure {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Pair;

TEST_P(EachIsolationLevelTest, ArtifactsAreKeptAndNoLinkLeadsOut) {
  rig_.open.Write("outside/private.log", "private");
  const v1::AttemptOutcome outcome = rig_.Run(
      R"(workdir: "w[1]"
         artifacts: ["*.log", "**/*.csv", "out", "link/*", "$HOME", "../up"])",
      absl::StrCat("O=", rig_.open.path().native(), R"sh(/outside
         mkdir -p out/deep; touch a.log top.csv out/deep/b.csv out/c ../up
         ln -s $O link; ln -s $O out/link; ln -s $O/private.log b.log
         mkfifo pipe.log; exit 1)sh"));
  EXPECT_EQ(outcome.artifacts(), "stored");
  EXPECT_THAT(
      rig_.artifacts,
      ElementsAre(Key("candidate/a.log"), Key("candidate/build/up"),
                  Key("candidate/out/c"), Key("candidate/out/deep/b.csv"),
                  Key("candidate/top.csv")));
  EXPECT_THAT(outcome.warnings(),
              ElementsAre(HasSubstr("$HOME"), HasSubstr("link/*")));
}

TEST_P(EachIsolationLevelTest, AProfileIsOneMoreLaunchASideThatDoesNotCount) {
  const v1::AttemptOutcome outcome = rig_.Run(
      R"(base { env { key: "S" value: "1" } } candidate { env { key: "S" value: "2" } }
         metrics { name: "t" regex: 't=(.)' better: BETTER_LOWER margin: 5 }
         profile: ["sh", "-c", 'exec "$@" > $0', "$SAMERIG_ARTIFACTS/trace"])",
      "echo t=$S");
  EXPECT_CLEAN(outcome);
  EXPECT_THAT(rig_.artifacts, ElementsAre(Pair("base/trace", "t=1\n"),
                                          Pair("candidate/trace", "t=2\n")));
  EXPECT_EQ(outcome.launches(), 2 * rig_.blocks.size() + 2);
}

TEST(ProfileTest, OneThatFailsIsListedBesideTheResults) {
  RunnerRig rig;
  ASSERT_OK(rig.Open());
  const v1::AttemptOutcome outcome = rig.Run("profile: 'no-profiler'", "true");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_THAT(outcome.failures(0).detail(), HasSubstr("no-profiler"));
  EXPECT_EQ(outcome.results_size(), 3);
}

}  // namespace
}  // namespace samerig::measure
