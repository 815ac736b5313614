#include <absl/strings/str_cat.h>

#include "common/profile/callers.h"
#include "common/profile/difference.h"
#include "common/profile/flamegraph.h"
#include "tests/support/testing.h"

namespace samerig::profile {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(StacksTest, PastItsMemoryASampleKeepsOnlyItsInnermostFunction) {
  Stacks stacks;
  stacks.AddPerfScript("app\n\t1 old (/app)\n\t1 main (/app)\n\n");
  stacks.bytes = size_t{64} << 20;
  stacks.AddPerfScript(
      "app\n\t1 old (/app)\n\t1 main (/app)\n\n"
      "app\n\t1 new (/app)\n\t1 main (/app)\n\n");
  EXPECT_EQ(stacks.Fold(), "[other stacks];new 1\napp;main;old 2\n");
}

TEST(FlamegraphTest, FoldsAndDrawsWhatPerfPrints) {
  const std::string inner =
      "my app \n"
      "\t            11a4 solve<a>(int (*)(int)) (/samerig/build/app)\n"
      "\t    7f0a2b227249 [unknown] (/usr/lib/libc.so.6)\n"
      "\t               0 [unknown] ([unknown])\n\n";
  Stacks stacks;
  stacks.AddPerfScript(inner + "my app \n\t 1 a;b&c\xff (/app)\n\n" + inner +
                       "idle \n\n");
  EXPECT_EQ(
      stacks.Fold(),
      absl::StrCat("idle 1\nmy app;[unknown];[libc.so.6];"
                   "solve<a>(int (*)(int)) 2\nmy app;a:b&c\xEF\xBF\xBD 1\n"));
  const std::string picture = DrawFlamegraph(stacks, "<script>");
  EXPECT_THAT(picture, HasSubstr("<title>my app (3 samples, 75.00%)"));
  EXPECT_THAT(picture, HasSubstr(R"(x="300.0" y="34" width="600.0")"));
  EXPECT_THAT(picture, HasSubstr("solve&lt;a&gt;"));
  EXPECT_THAT(picture, Not(HasSubstr("<script")));
  EXPECT_THAT(DrawFlamegraph({}, "empty"), HasSubstr("0 samples"));
}

TEST(StacksTest, TwoBuildsAgreeOnAFunctionsName) {
  Stacks stacks;
  stacks.AddPerfScript(
      "a\n\t 1 f.isra.0.cold (/my (old)/a)\n\na\n\t 1 f.constprop.3 (/a)\n\n"
      "a\n\t 1 f@@V_1.2 (/a)\n\na\n\t 1 main.partition (/a)\n\n"
      "a\n\t 1 [unknown] (/libz.so.1.2.13)\n\na\n\t 1 [unknown] "
      "(/libz.so.1.3)\n\n");
  EXPECT_EQ(stacks.Fold(), "a;[libz.so.1] 2\na;f 3\na;main.partition 1\n");
  EXPECT_EQ(stacks.files.at("f"), "a");
}

TEST(StacksTest, TheInterpretersTimeIsThatOfItsPythonFunction) {
  const std::string eval = "\t 1 _PyEval_EvalFrameDefault (/bin/python3.12)\n";
  const auto in = [](const std::string& folder) {
    return "\t 1 py::Reader.skip:" + folder + "/text.py (/tmp/perf-9.map)\n\n";
  };
  Stacks stacks;
  stacks.AddPerfScript(absl::StrCat(
      "py\n", eval, in("/old"), "py\n\t 1 memcpy (/lib/libc.so.6)\n", eval,
      in("/my new"), "py\n\t 1 dgemm (/blas.so)\n", in("/old"), "py\n", eval));
  EXPECT_EQ(stacks.Fold(),
            "py;Reader.skip (text.py) 2\npy;Reader.skip (text.py);dgemm 1\n"
            "py;_PyEval_EvalFrameDefault 1\n");
  EXPECT_EQ(stacks.files.at("Reader.skip (text.py)"), "text.py");
}

TEST(CallersTest, ACutStackTakesTheCallersOfWholeOnes) {
  const Stacks own = {{{{"a", "_start", "main", "f", "malloc"}, 3},
                       {{"a", "_start", "main", "g", "malloc"}, 1},
                       {{"a", "__libc_start_call_main", "main", "f"}, 2},
                       {{"a", "malloc"}, 8},
                       {{"a", "free"}, 5},
                       {{"a", "lost"}, 1},
                       {{"b", "malloc"}, 1}}};
  const Stacks other = {{{{"a", "_start", "main", "free"}, 1},
                         {{"a", "_start", "main", "h", "malloc"}, 9}}};
  EXPECT_EQ(CompleteTruncatedStacks(own, other).Fold(),
            "a;lost 1\na;main;f 2\na;main;f;malloc 9\na;main;free 5\n"
            "a;main;g;malloc 3\nb;malloc 1\n");
}

TEST(DifferenceTest, TheLargestGainComesFirstThoughItIsNotTheHottest) {
  const Stacks base = {{{{"app", "main", "hot"}, 900},
                        {{"app", "main", "a", "<parse>"}, 10},
                        {{"app", "main", "gone"}, 50}}};
  const Stacks candidate = {{{{"app", "main", "hot"}, 910},
                             {{"app", "main", "a", "<parse>"}, 60},
                             {{"app", "main", "b", "<parse>"}, 50}}};
  const v1::Profile profile = CompareStacks(base, candidate, 0.001);
  ASSERT_EQ(profile.functions_size(), 3);
  EXPECT_EQ(profile.functions(0).name(), "<parse>");
  EXPECT_DOUBLE_EQ(profile.functions(0).base(), 0.01);
  EXPECT_DOUBLE_EQ(profile.functions(0).candidate(), 0.11);
  EXPECT_EQ(profile.functions(2).name(), "gone");
  EXPECT_TRUE(ExceedsSamplingNoise(profile, profile.functions(0)));
  EXPECT_FALSE(ExceedsSamplingNoise(profile, profile.functions(1)));
  const std::string picture = DrawDifference(profile, "t");
  EXPECT_THAT(picture, HasSubstr("&lt;parse&gt; (10 ms to 60 ms, +50 ms)"));
  EXPECT_THAT(picture, Not(HasSubstr("gone")));
}

TEST(DifferenceTest, ALargeProgramGivesABoundedProfile) {
  Stacks candidate;
  for (int i = 0; i < 4000; ++i)
    candidate.samples[{"app", absl::StrCat("f", i)}] = i == 7 ? 100 : 1;
  const v1::Profile profile = CompareStacks({}, candidate, 1);
  EXPECT_EQ(profile.functions_size(), 100);
  EXPECT_EQ(profile.functions(0).name(), "f7");
  EXPECT_EQ(profile.frames_size(), 2);
}

}  // namespace
}  // namespace samerig::profile
