#include <absl/strings/str_cat.h>

#include <cmath>

#include "tests/unit/common/judge/comparison_rig.h"

namespace samerig::judge {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(GatingTest, FollowsGateThenParsedThenWallTime) {
  const struct {
    std::string job;
    // The first letters of the parsed metrics to give.
    std::string parsed;
    std::string gating;
  } cases[] = {
      {"", "", "job/wall_time "},
      {"", "tcu", "row/time row/cpu_time "},
      {"", "u", "job/wall_time "},
      {"gate: 'cpu_time'", "t", "job/cpu_time "},
      {"gate: 'cpu_time'", "tc", "row/cpu_time "},
      {"gate: ['time', 'wall_time'] gate_labels: '^r'", "t", "row/time "},
      {"gate_labels: 'other'", "t", ""},
      {"metrics { name: 'unknown' better: BETTER_LOWER }", "u", "row/unknown "},
  };
  for (const auto& one : cases) {
    ComparisonRig rig("base {} " + one.job);
    rig.Run([&](FakeLaunch& launch) {
      for (char letter : one.parsed) {
        if (letter == 't') launch.AddSample("row", "time", 1);
        if (letter == 'c') launch.AddSample("row", "cpu_time", 1);
        if (letter == 'u') {
          launch.AddSample("row", "unknown", 1, "", v1::BETTER_UNSPECIFIED);
        }
      }
    });
    std::string gating;
    for (const v1::Result& result : rig.outcome.results()) {
      EXPECT_EQ(result.verdict() == v1::VERDICT_MEASURED, !result.gates());
      EXPECT_EQ(result.built_in(), result.benchmark() == "job");
      if (!result.gates()) continue;
      absl::StrAppend(&gating, result.benchmark(), "/", result.metric(), " ");
    }
    EXPECT_EQ(gating, one.gating) << one.job << " " << one.parsed;
    EXPECT_EQ(rig.outcome.failures_size(), 0);
    EXPECT_EQ(rig.launches, 4);
  }
}

TEST(GatingTest, AParsedMetricTakesTheBuiltInsPlace) {
  ComparisonRig rig;
  rig.Run([](FakeLaunch& launch) { launch.AddSample("job", "cpu_time", 7); });
  EXPECT_EQ(rig.outcome.failures_size(), 0);
  EXPECT_EQ(rig.Result("cpu_time").base().median(), 7);
  EXPECT_TRUE(rig.Result("cpu_time").gates());
}

TEST(UnitsInJobTest, ConvertsToTheDeclaredUnitElseTheBases) {
  const Script script = [](FakeLaunch& launch) {
    launch.AddSample("job", "time", launch.base ? 990 : 1.01,
                     launch.base ? "\u03bcs" : "ms");
  };
  ComparisonRig rig;
  rig.Run(script);
  EXPECT_EQ(rig.Result().unit(), "us");
  EXPECT_EQ(rig.Result().candidate().median(), 1010);
  EXPECT_NEAR(rig.Result().change(), 0.0202, 5e-5);
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_REGRESSED);

  ComparisonRig declared("base {} metrics { name: 'time' unit: 'ms' }");
  declared.Run(script);
  EXPECT_EQ(declared.Result().base().median(), 0.99);
}

TEST(DirectionTest, IsPerMetric) {
  ComparisonRig rig;
  rig.Run([](FakeLaunch& launch) {
    launch.Time(launch.base ? 10 : 8);
    launch.AddSample("job", "bw", launch.base ? 100 : 80, "GB/s",
                     v1::BETTER_HIGHER);
  });
  EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_IMPROVED);
  EXPECT_EQ(rig.Result("bw").verdict(), v1::VERDICT_REGRESSED);
}

TEST(FailureTest, OneBadResultIsListedOnceAndTheOthersGoOn) {
  constexpr auto kOutput = v1::Failure::KIND_OUTPUT;
  constexpr auto kMissing = v1::Failure::KIND_MISSING;
  const struct {
    std::string detail;
    v1::Failure::Kind kind;
    v1::Side side;
    Script script;
  } cases[] = {
      {R"("GB/s" does not convert to "ms")", kOutput, v1::SIDE_CANDIDATE,
       [](auto& l) { l.AddSample("x", "time", 1, l.base ? "ms" : "GB/s"); }},
      {"not by the candidate", kMissing, v1::SIDE_CANDIDATE,
       [](auto& l) {
         if (l.base) l.AddSample("x", "time", 1);
       }},
      {"is absent from launch", kMissing, v1::SIDE_BASE,
       [](auto& l) {
         if (!l.base || l.turn != 6) l.AddSample("x", "time", 1);
       }},
      {"absent from the candidate's first launch", kMissing, v1::SIDE_CANDIDATE,
       [](auto& l) {
         if (!l.base && l.turn > 5) l.AddSample("x", "time", 1);
       }},
      {"given twice", kOutput, v1::SIDE_BASE,
       [](auto& l) {
         l.AddSample("x", "time", 1);
         l.AddSample("x", "time", 2);
       }},
      {"not a finite number", kOutput, v1::SIDE_CANDIDATE,
       [](auto& l) { l.AddSample("x", "time", l.base ? 1 : std::nan("")); }},
      {"direction", kOutput, v1::SIDE_CANDIDATE,
       [](auto& l) {
         l.AddSample("x", "time", 1, "ms",
                     l.base ? v1::BETTER_LOWER : v1::BETTER_HIGHER);
       }},
      {"wrong in turn 0", kOutput, v1::SIDE_CANDIDATE,
       [](auto& l) {
         l.base ? l.AddSample("x", "time", 1) : l.errors.push_back("x");
       }},
      {"wrong in turn 2", kOutput, v1::SIDE_BASE,
       [](auto& l) {
         l.base&& l.turn >= 2 ? l.errors.push_back("x")
                              : l.AddSample("x", "time", 1);
       }},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.detail);
    ComparisonRig rig;
    rig.Run([&](FakeLaunch& launch) {
      launch.Time(launch.base ? 1 : 2);
      one.script(launch);
    });
    ASSERT_EQ(rig.outcome.failures_size(), 1);
    const v1::Failure& failure = rig.outcome.failures(0);
    EXPECT_THAT(failure.detail(), HasSubstr(one.detail));
    EXPECT_EQ(failure.benchmark(), "x");
    EXPECT_EQ(failure.kind(), one.kind);
    EXPECT_EQ(failure.side(), one.side);
    EXPECT_EQ(failure.allowed(), "");
    EXPECT_EQ(rig.Result("time", "x").verdict(), v1::VERDICT_UNSPECIFIED);
    EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_REGRESSED);
  }
}

TEST(FailureTest, AGateThatCannotWorkFailsAfterTheWarmUp) {
  const std::pair<std::string, std::string> cases[] = {
      {"gate: 'tme'", R"(no launch gave; it may name "count", "cpu_time")"},
      {"gate: 'count'", "direction is unknown"},
      {"gate_labels: '('", "not a regular expression"},
  };
  for (const auto& [job, detail] : cases) {
    ComparisonRig rig("base {} warmup: 1 " + job);
    rig.Run([](FakeLaunch& launch) {
      launch.AddSample("job", "count", 1, "", v1::BETTER_UNSPECIFIED);
    });
    ASSERT_EQ(rig.outcome.failures_size(), 1) << job;
    EXPECT_THAT(rig.outcome.failures(0).detail(), HasSubstr(detail));
    EXPECT_EQ(rig.launches, 2);
  }
}

TEST(FailureTest, TooManyResultsIsOneFailure) {
  ComparisonRig rig("launches: 1");
  rig.Run([](FakeLaunch& launch) {
    for (size_t i = 0; i < kMaxResults + 5; ++i) {
      launch.AddSample(std::to_string(i), "time", 1);
    }
  });
  ASSERT_EQ(rig.outcome.failures_size(), 1);
  EXPECT_THAT(rig.outcome.failures(0).detail(), HasSubstr("more than 10000"));
}

TEST(FailureTest, ABaseThatNeverRanIsAllowedAndTheResultIsNew) {
  for (const char* job : {"base {}", "base {} warmup: 2"}) {
    ComparisonRig rig(job);
    rig.Run([](FakeLaunch& launch) {
      launch.crashes = launch.base;
      launch.Time(1);
    });
    ASSERT_EQ(rig.outcome.failures_size(), 1);
    EXPECT_NE(rig.outcome.failures(0).allowed(), "");
    EXPECT_EQ(rig.Result().verdict(), v1::VERDICT_NEW);
    EXPECT_EQ(rig.Result().candidate().values_size(), 5);
  }
}

TEST(FailureTest, ARowThatOnlyTheBaseFailsIsAllowedAndNew) {
  ComparisonRig rig("base {} warmup: 1");
  rig.Run([](FakeLaunch& launch) {
    launch.Time(1);
    launch.base ? launch.errors.push_back("x")
                : launch.AddSample("x", "time", 1);
  });
  ASSERT_EQ(rig.outcome.failures_size(), 1);
  EXPECT_NE(rig.outcome.failures(0).allowed(), "");
  EXPECT_EQ(rig.Result("time", "x").verdict(), v1::VERDICT_NEW);
  EXPECT_EQ(rig.outcome.method().gating_metrics(), 1);
}

TEST(FailureTest, AnyOtherCrashFailsTheJobUnlessItIsAllowed) {
  const Script crashes[] = {
      [](auto& l) { l.crashes = l.base && l.turn == 1; },
      [](auto& l) { l.crashes = l.base && l.turn == 5; },
      [](auto& l) { l.crashes = !l.base && l.turn == 5; },
      [](auto& l) { l.crashes = true; },
  };
  for (const Script& crash : crashes) {
    for (const char* reason : {"", "a known fault"}) {
      ComparisonRig rig;
      rig.job.set_allow_failure(reason);
      rig.Run([&](FakeLaunch& launch) {
        launch.Time(launch.base ? 1 : 2);
        crash(launch);
      });
      EXPECT_GE(rig.outcome.failures_size(), 1);
      for (const v1::Failure& failure : rig.outcome.failures()) {
        EXPECT_EQ(failure.allowed(), reason);
      }
      EXPECT_NE(rig.Result().verdict(), v1::VERDICT_REGRESSED);
      EXPECT_FALSE(rig.Result().unsafe());
    }
  }
}

TEST(AliasTest, ARenameIsMissingAndNewUntilAnAliasJoinsThem) {
  const Script script = [](FakeLaunch& launch) {
    if (!launch.base) launch.AddSample("added", "time", 1);
    launch.AddSample(launch.base ? "gemm" : "blas/gemm", "time",
                     launch.base ? 10 : 12);
  };
  ComparisonRig rig;
  rig.Run(script);
  ASSERT_EQ(rig.outcome.failures_size(), 1);
  EXPECT_THAT(
      rig.outcome.failures(0).detail(),
      AllOf(HasSubstr("renamed"), HasSubstr("samerig alias gemm blas/gemm")));
  EXPECT_EQ(rig.Result("time", "blas/gemm").verdict(), v1::VERDICT_NEW);

  rig.aliases = {{"gemm", "sgemm"}, {"sgemm", "blas/gemm"}, {"added", "added"}};
  rig.Run(script);
  EXPECT_EQ(rig.outcome.failures_size(), 0);
  EXPECT_EQ(rig.Result("time", "blas/gemm").verdict(), v1::VERDICT_REGRESSED);
  EXPECT_EQ(rig.Result("time", "added").verdict(), v1::VERDICT_NEW);
}

}  // namespace
}  // namespace samerig::judge
