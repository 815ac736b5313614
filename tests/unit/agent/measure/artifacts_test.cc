#include <absl/strings/str_cat.h>

#include "agent/measure/flamegraph.h"
#include "tests/unit/agent/measure/rig.h"

namespace samerig::measure {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;

TEST_P(EachLevel, ArtifactsAreKeptAndNoLinkLeadsOut) {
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

TEST_P(EachLevel, AProfileIsOneMoreLaunchASideThatDoesNotCount) {
  const v1::AttemptOutcome outcome = rig_.Run(
      R"(base { env { key: "S" value: "1" } } candidate { env { key: "S" value: "2" } }
         metrics { name: "t" regex: 't=(.)' better: BETTER_LOWER margin: 5 }
         profile: ["sh", "-c", 'exec "$@" > $0', "$SAMERIG_ARTIFACTS/trace"])",
      "echo t=$S");
  EXPECT_CLEAN(outcome);
  EXPECT_THAT(rig_.artifacts, ElementsAre(Pair("base/trace", "t=1\n"),
                                          Pair("candidate/trace", "t=2\n")));
  EXPECT_EQ(outcome.launches(), 8 * rig_.blocks.size() + 2);
}

TEST(ProfileTest, OneThatFailsIsListedBesideTheResults) {
  Rig rig;
  ASSERT_OK(rig.Open());
  const v1::AttemptOutcome outcome = rig.Run("profile: 'no-profiler'", "true");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_THAT(outcome.failures(0).detail(), HasSubstr("no-profiler"));
  EXPECT_EQ(outcome.results_size(), 3);
}

TEST(FlamegraphTest, FoldsAndDrawsWhatPerfPrints) {
  const std::string inner =
      "my app \n"
      "\t            11a4 solve<a>(int (*)(int)) (/samerig/build/app)\n"
      "\t    7f0a2b227249 [unknown] (/usr/lib/libc.so.6)\n"
      "\t               0 [unknown] ([unknown])\n\n";
  const Stacks stacks = ReadPerfScript(
      inner + "my app \n\t 1 a;b&c\xff (/app)\n\n" + inner + "idle \n\n");
  EXPECT_EQ(
      FoldStacks(stacks),
      absl::StrCat("idle 1\nmy app;[unknown];[libc.so.6];"
                   "solve<a>(int (*)(int)) 2\nmy app;a:b&c\xEF\xBF\xBD 1\n"));
  const std::string picture = DrawFlamegraph(stacks, "<script>");
  EXPECT_THAT(picture, HasSubstr("<title>my app (3 samples, 75.00%)"));
  EXPECT_THAT(picture, HasSubstr(R"(x="300.0" y="34" width="600.0")"));
  EXPECT_THAT(picture, HasSubstr("solve&lt;a&gt;"));
  EXPECT_THAT(picture, Not(HasSubstr("<script")));
  EXPECT_THAT(DrawFlamegraph({}, "empty"), HasSubstr("0 samples"));
}

}  // namespace
}  // namespace samerig::measure
