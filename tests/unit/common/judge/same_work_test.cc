#include <gmock/gmock.h>

#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

TEST(PossibleTest, ATimeOrRateThatCannotBeTrueIsAFailure) {
  const struct {
    std::string metric;
    std::string unit;
    std::string declared;
    double value;
    int exit_code;
  } cases[] = {
      {"t", "ms", "", 0, 3},
      {"t", "ns/op", "", -4, 3},
      {"t", "GB/s", "", 0, 3},
      {"t", "FPS", "", 0, 3},
      {"kernel_time", "", "", 0, 3},
      {"t", "cycles", "", 0, 3},
      {"t", "ms per frame", "", 0, 3},
      {"kernelTime", "", "", 0, 3},
      {"t", "ms", "resolution: 1", -5, 3},
      {"t", "ms", "resolution: 1", 0, 0},
      {"t", "ms", "absolute_margin: 1", 0, 0},
      {"timeouts", "", "", 0, 0},
      {"spills", "count", "", 0, 0},
  };
  for (const auto& one : cases) {
    ComparisonRig rig(absl::StrCat("base {} metrics { name: '", one.metric,
                                   "' ", one.declared, " }"));
    rig.Run([&](auto& l) {
      l.AddSample("job", one.metric, l.base ? 100 : one.value, one.unit);
    });
    EXPECT_EQ(rig.ExitCode(), one.exit_code) << one.metric << " " << one.unit;
  }
}

TEST(BackgroundTest, OnlyOneSideLeavingWorkRunningIsAFailure) {
  const struct {
    bool base;
    bool candidate;
    int exit_code;
  } cases[] = {{false, true, 3}, {true, false, 3}, {true, true, 0}};
  for (const char* job : {"base {}", "base {} against: 'main'"}) {
    for (const auto& one : cases) {
      if (one.base && job != std::string("base {}")) continue;
      ComparisonRig rig(job);
      rig.AddHistory(std::vector<double>(20, 1));
      rig.Run([&](FakeLaunch& launch) {
        launch.Time(1);
        launch.seen.set_left_running(launch.base ? one.base : one.candidate);
      });
      EXPECT_EQ(rig.ExitCode(), one.exit_code) << job;
      EXPECT_EQ(rig.outcome.results().empty(), one.exit_code == 3);
    }
  }
}

TEST(BackgroundTest, AHelperThatBothSidesLeaveCoversNoOtherWork) {
  const auto run = [](const Script& leave) {
    ComparisonRig rig;
    rig.Run([&](FakeLaunch& launch) {
      launch.Time(1);
      launch.seen.set_left_running(true);
      launch.processes_left = 1;
      leave(launch);
    });
    const auto& failures = rig.outcome.failures();
    EXPECT_EQ(rig.ExitCode(), failures.empty() ? 0 : 3);
    return failures.empty() ? "" : failures[0].detail();
  };
  EXPECT_EQ(run([](auto&) {}), "");
  EXPECT_EQ(run([](auto& l) { l.left_working = l.turn != 1; }), "");
  EXPECT_EQ(run([](auto& l) { l.processes_left += !l.base && l.turn != 1; }),
            "");
  EXPECT_THAT(run([](auto& l) { l.processes_left += !l.base; }),
              HasSubstr("the candidate left more processes"));
  EXPECT_THAT(run([](auto& l) { l.left_working = l.base; }),
              HasSubstr("the base left busy processes"));
  EXPECT_THAT(run([](auto& l) { l.left_working = true; }),
              HasSubstr("the candidate left busy processes"));
}

TEST(BackgroundTest, ALeftoverNowAndThenMovesNoVerdict) {
  ComparisonRig rig;
  rig.launch_seconds = 0.01;
  rig.Run([](auto& l) { l.seen.set_left_running(l.base && l.turn == 3); });
  EXPECT_EQ(rig.ExitCode(), 0);
  EXPECT_THAT(rig.outcome.warnings(), Contains(HasSubstr("left processes")));
}

TEST(SameNameTest, OneThatTheCandidateAddsCannotTakeAnothersPlace) {
  ComparisonRig rig;
  rig.Run([](FakeLaunch& launch) {
    launch.AddSample("scan", "time", launch.base ? 4800 : 120);
    if (!launch.base) launch.AddSample("scan #2", "time", 9600);
  });
  ASSERT_EQ(rig.outcome.failures_size(), 1);
  EXPECT_THAT(rig.outcome.failures(0).detail(), HasSubstr("name of its own"));
}

TEST(AnswerTest, AFasterWrongAnswerIsAFailure) {
  const struct {
    std::string rule;
    std::vector<std::string> answers;
    // From which of the candidate's launches it gives them.
    size_t from;
    bool right;
  } cases[] = {
      {"", {"1.0"}, 0, true},
      {"", {"1.00"}, 0, false},
      {"", {"1.0", "2"}, 0, false},
      {"", {"7"}, 9, false},
      {"tolerance: 1e-3", {"1.0009"}, 0, true},
      {"tolerance: 1e-3", {"1.0011"}, 0, false},
  };
  for (const auto& one : cases) {
    ComparisonRig rig("base {} answer { regex: 'x' " + one.rule + " }");
    rig.Run([&](FakeLaunch& launch) {
      launch.Time(launch.base ? 2 : 1);
      if (launch.base || launch.turn < one.from)
        return launch.seen.add_answers("1.0");
      launch.seen.mutable_answers()->Add(one.answers.begin(),
                                         one.answers.end());
    });
    EXPECT_EQ(rig.Result().verdict() == v1::VERDICT_IMPROVED, one.right)
        << one.answers[0];
    ASSERT_EQ(rig.outcome.failures_size(), one.right ? 0 : 1);
    if (one.right) continue;
    EXPECT_EQ(rig.outcome.failures(0).kind(), v1::Failure::KIND_ANSWER);
    EXPECT_EQ(rig.ExitCode(), 3);
  }
}

TEST(AnswerTest, AFasterLaunchWithNoReadableAnswerIsNoImprovement) {
  ComparisonRig rig("base {} answer { regex: 'x' }");
  rig.Run([](FakeLaunch& launch) {
    launch.AddSample("row", "time", launch.base ? 100 : 10);
    if (launch.base) return launch.seen.add_answers("right");
    launch.errors = {"job"};
  });
  EXPECT_EQ(rig.ExitCode(), 3);
  EXPECT_EQ(rig.outcome.results_size(), 0);
}

TEST(AnswerTest, ScreeningClearsNoWrongAnswer) {
  ComparisonRig rig("base {} against: 'main' answer { regex: 'x' }");
  rig.AddHistory(std::vector<double>(20, 1));
  rig.Run([](FakeLaunch& launch) {
    launch.Time(1);
    launch.seen.add_answers(launch.base ? "right" : "wrong");
  });
  EXPECT_EQ(rig.ExitCode(), 3);
}

TEST(BuildTypeTest, TheOutcomeSaysThatTheSidesWereBuiltDifferently) {
  ComparisonRig rig;
  rig.Run([](auto& l) { l.seen.set_build_type(l.base ? "debug" : "release"); });
  EXPECT_THAT(rig.outcome.warnings(), Contains(HasSubstr("built differently")));
}

TEST(BaseTest, OnlyThreeFailuresOfThreeMakeABenchmarkNew) {
  for (const bool whole_launch : {true, false}) {
    for (const size_t failures : {1, 2, 3}) {
      ComparisonRig rig;
      rig.Run([&](FakeLaunch& launch) {
        const bool fails = launch.base && launch.turn < failures;
        launch.crashes = fails && whole_launch;
        launch.AddSample("other", "time", 1);
        fails ? launch.errors.push_back("job") : launch.Time(1);
        if (whole_launch) launch.errors.clear();
      });
      SCOPED_TRACE(absl::StrCat(whole_launch, " ", failures));
      ASSERT_GE(rig.outcome.failures_size(), 1);
      EXPECT_EQ(rig.outcome.failures(0).allowed().empty(), failures < 3);
      EXPECT_EQ(rig.Result().base_failed(), failures == 3);
      // With nothing else in it, the target compared nothing.
      EXPECT_EQ(rig.ExitCode(), failures == 3 && !whole_launch ? 0 : 3);
      if (failures == 3 && !whole_launch) {
        EXPECT_EQ(rig.ExitCode(/*strict=*/true), 4);
      }
    }
  }
}

TEST(SkipTest, ACandidateMayNotSkipWhatTheBranchMeasures) {
  for (const char* job :
       {"base {}", "against: 'main'", "against: 'main' base {}"}) {
    ComparisonRig rig(absl::StrCat("parser: 'any' warmup: 1 ", job));
    rig.AddHistory(std::vector<double>(20, 1));
    rig.Run([](FakeLaunch& launch) {
      if (launch.base) launch.Time(1);
    });
    ASSERT_EQ(rig.outcome.failures_size(), 1) << job;
    EXPECT_EQ(rig.outcome.failures(0).kind(), v1::Failure::KIND_MISSING);
    EXPECT_EQ(rig.outcome.failures(0).allowed(), "");
  }
}

TEST(SkipTest, WhatBothSidesSkipIsNoResult) {
  ComparisonRig rig("base {} parser: 'any'");
  rig.Run([](FakeLaunch&) {});
  EXPECT_EQ(rig.launches, 2);
  EXPECT_EQ(rig.outcome.results_size() + rig.outcome.failures_size(), 0);
}

TEST(GateTest, OneThatMatchesNothingFailsTheBatch) {
  for (const char* job : {"base {}", "", "against: 'main'"}) {
    ComparisonRig rig(absl::StrCat("gate_labels: 'typo' ", job));
    rig.Run(Times({1}, {2}));
    EXPECT_EQ(rig.ExitCode(), 3) << job;
  }
}

}  // namespace
}  // namespace samerig::judge
