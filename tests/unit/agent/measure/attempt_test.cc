#include <absl/strings/str_cat.h>

#include "tests/unit/agent/measure/runner_rig.h"

namespace samerig::measure {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* kMetric =
    R"(metrics { name: 't' regex: 't=(\\S+)' unit: 'ms' better: BETTER_LOWER })";
constexpr const char* kSides = R"(
    base { build { tree: "base" } } candidate { build { tree: "candidate" } })";

class AttemptTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(rig_.Open()); }

  v1::AttemptOutcome Compare(const std::string& base,
                             const std::string& candidate,
                             const std::string& more = "") {
    rig_.AddTree("base", {{"app", base}});
    rig_.AddTree("candidate", {{"app", candidate}});
    return rig_.Run(absl::StrCat(kSides, kMetric, "warmup: 1 ", more), "./app");
  }

  RunnerRig rig_;
};

TEST_F(AttemptTest, FindsASlowdownInNumberedPairs) {
  const v1::AttemptOutcome outcome =
      Compare("echo t=100 $SAMERIG_LAUNCH", "echo t=110 $SAMERIG_LAUNCH");
  EXPECT_CLEAN(outcome);
  EXPECT_THAT(outcome.warnings(), IsEmpty());
  EXPECT_EQ(ResultOf(outcome, "t").verdict(), v1::VERDICT_REGRESSED);
  EXPECT_EQ(ResultOf(outcome, "cpu_time").verdict(), v1::VERDICT_MEASURED);
  EXPECT_EQ(rig_.blocks.at(0).kind(), v1::Block::KIND_WARMUP);
  std::string expected;
  uint32_t index = 0;
  for (const v1::Block& block : rig_.blocks) {
    for (const v1::Launch& launch : block.launches()) {
      EXPECT_EQ(launch.index(), index);
      absl::StrAppend(&expected,
                      launch.side() == v1::SIDE_BASE ? "t=100 " : "t=110 ",
                      index++, "\n");
    }
  }
  EXPECT_EQ(rig_.Printed(), expected);
  EXPECT_EQ(outcome.launches(), index);
}

TEST_F(AttemptTest, AJobMayChooseTilesOfItsOwnCardsOnly) {
  rig_.placement.env["ZE_AFFINITY_MASK"] = "2,5";
  const struct {
    std::string wanted, given;
    bool warned;
  } cases[] = {{"0.1", "2.1", false}, {"1,0.0", "5,2.0", false},
               {"2.0", "2,5", true},  {"", "2,5", true},
               {"0.x", "2,5", true},  {"0.0,-1", "2,5", true}};
  for (const auto& [wanted, given, warned] : cases) {
    const v1::AttemptOutcome outcome = rig_.Run(
        absl::StrCat("launches: 1 env { key: 'ZE_AFFINITY_MASK' value: '",
                     wanted, "' }"),
        "echo $ZE_AFFINITY_MASK");
    EXPECT_EQ(rig_.Printed(), given + "\n") << wanted;
    EXPECT_EQ(outcome.warnings_size(), warned ? 1 : 0) << wanted;
  }
}

TEST_F(AttemptTest, AFailureHasItsKindSideCommandAndLastLines) {
  using F = v1::Failure;
  const struct {
    std::string job, shell;
    F::Kind kind;
    std::string detail, tail;
  } cases[] = {
      {"", "seq 100; printf 'b\\377d' >&2; exit 3", F::KIND_EXIT, "code 3",
       "100\nb\xEF\xBF\xBD"
       "d"},
      {"", "exit 255", F::KIND_EXIT, "code 255", ""},
      {"command { argv: './absent' }", "", F::KIND_EXIT, "No such file", ""},
      {"", "kill -SEGV $$", F::KIND_SIGNAL, "SIGSEGV", ""},
      {"", "sh -c 'kill -ABRT $$'; exit $?", F::KIND_SIGNAL, "SIGABRT", ""},
      {"timeout_seconds: 0.05", "trap '' TERM; sleep 900", F::KIND_TIMEOUT,
       "50 ms", ""},
      {"memory_bytes: 4096", "true", F::KIND_MEMORY, "4 KiB", ""},
      {kMetric, "echo nothing", F::KIND_MISSING, "", "nothing"},
      {kMetric, "echo t=1x", F::KIND_OUTPUT, "1x", "t=1x"},
      {absl::StrCat(kMetric, "output: 'o'"), "mkfifo o", F::KIND_OUTPUT,
       "not a file", ""},
      {"setup { shell: 'echo why; exit 4' }", "true", F::KIND_SETUP, "code 4",
       "why"},
      {"workdir: '/proc/x'", "true", F::KIND_SETUP, "/proc/x", ""},
      {"env { key: 'LD_PRELOAD' value: 'libabsent.so' }", "true", F::KIND_SETUP,
       "libabsent.so", ""},
  };
  for (const auto& [job, shell, kind, detail, tail] : cases) {
    SCOPED_TRACE(job + shell);
    const v1::AttemptOutcome outcome = rig_.Run(job, shell);
    ASSERT_EQ(outcome.failures_size(), 1) << outcome.DebugString();
    const v1::Failure& failure = outcome.failures(0);
    EXPECT_EQ(failure.kind(), kind);
    EXPECT_EQ(failure.side(), v1::SIDE_CANDIDATE);
    EXPECT_NE(failure.command(), "");
    EXPECT_THAT(failure.detail(), HasSubstr(detail));
    EXPECT_THAT(failure.output_tail(), EndsWith(tail));
    EXPECT_EQ(failure.allowed(), "");
  }
}

TEST_F(AttemptTest, ABaseThatNeverRanIsExcused) {
  const v1::AttemptOutcome outcome = Compare("exit 1", "echo t=1");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_NE(outcome.failures(0).allowed(), "");
  EXPECT_EQ(ResultOf(outcome, "t").verdict(), v1::VERDICT_NEW);
}

TEST_F(AttemptTest, ABaseThatFailsLaterIsNot) {
  const v1::AttemptOutcome outcome =
      Compare("mkdir once && echo t=1", "echo t=1");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_EQ(outcome.failures(0).side(), v1::SIDE_BASE);
  EXPECT_EQ(outcome.failures(0).allowed(), "");
}

TEST_F(AttemptTest, ADisturbedBlockIsKeptMarkedAndRepeated) {
  rig_.reports = {{}, {.disturbance = "too hot"}, {.disturbance = "still"}};
  const v1::AttemptOutcome outcome = Compare("echo t=100", "echo t=100 ");
  EXPECT_EQ(rig_.blocks[1].disturbed(), "too hot");
  EXPECT_EQ(outcome.disturbed_blocks(), 2);
  EXPECT_THAT(rig_.log, HasSubstr("waiting 100 ms"));
  EXPECT_EQ(ResultOf(outcome, "t").pairs(), rig_.blocks.size() - 2);
}

TEST_F(AttemptTest, ADeviceFaultOutranksTheCrashThatItCaused) {
  rig_.reports = {{.fault = "Xid 79"}};
  const v1::AttemptOutcome outcome = Compare("echo t=1", "echo lost; exit 1");
  EXPECT_THAT(outcome.failures(), IsEmpty());
  EXPECT_EQ(outcome.lab_fault().kind(), v1::Failure::KIND_DEVICE);
  EXPECT_EQ(outcome.lab_fault().side(), v1::SIDE_CANDIDATE);
  EXPECT_EQ(outcome.lab_fault().detail(), "Xid 79");
  EXPECT_EQ(outcome.lab_fault().output_tail(), "lost");
}

TEST_F(AttemptTest, ABuildThatCannotBeFetchedIsTheLabsFault) {
  const v1::AttemptOutcome outcome = rig_.Run(kSides, "true");
  EXPECT_EQ(outcome.lab_fault().kind(), v1::Failure::KIND_LOST);
  EXPECT_THAT(outcome.failures(), IsEmpty());
}

TEST_F(AttemptTest, AScreenedJobFetchesItsBaseOnlyForASuspect) {
  rig_.history.assign(20, 100);
  EXPECT_CLEAN(Compare("echo t=100", "echo t=100", "against: 'main'"));
  EXPECT_THAT(rig_.fetched, ElementsAre("candidate"));
  rig_.history.assign(20, 50);
  EXPECT_CLEAN(
      rig_.Run(absl::StrCat(kSides, kMetric, "against: 'main'"), "./app"));
  EXPECT_THAT(rig_.fetched, ElementsAre("candidate", "base"));
}

TEST_F(AttemptTest, AProgramThatOnlySkipsGivesNoResult) {
  const v1::AttemptOutcome outcome = rig_.Run(
      "parser: 'google-benchmark' warmup: 1 base {} candidate {}",
      R"(echo '{"context": {}, "benchmarks": [{"name": "f", "run_name": "f",
         "run_type": "iteration", "skipped": true, "skip_message": "no fp64"}]}')");
  EXPECT_CLEAN(outcome);
  EXPECT_THAT(outcome.results(), IsEmpty());
  ASSERT_EQ(outcome.skipped_size(), 1);
  EXPECT_THAT(outcome.skipped(0).reason(), HasSubstr("no fp64"));
  EXPECT_EQ(outcome.skipped(0).target(), "default");
}

TEST_F(AttemptTest, AStaleOutputFileIsNeverRead) {
  const v1::AttemptOutcome outcome =
      rig_.Run(absl::StrCat(kMetric, "output: 'o' workdir: 'a/b' launches: 2"),
               "test $SAMERIG_LAUNCH = 1 || echo t=1 > ${build}/a/b/o");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_EQ(rig_.blocks.at(0).launches(0).samples(0).value(), 1);
}

TEST_F(AttemptTest, ArgumentsStayTextThroughAWrapperAndLinks) {
  rig_.AddTree("files", {{"show", "#!/bin/sh\nprintf '<%s>' $W \"$@\"\n"}});
  EXPECT_CLEAN(rig_.Run(R"(
      suite_files { tree: "files" } wrapper: ["env", "W=wrapped"]
      links { key: "bin/show" value: "${suite}/show" }
      command { argv: ["show", "a b", '$(id)', ""] })"));
  EXPECT_EQ(rig_.Printed(), "<wrapped><a b><$(id)><>\n");
}

TEST_F(AttemptTest, TheLogIsCappedAndTheParserSeesAll) {
  rig_.options.log_bytes = 2000;
  ASSERT_OK(rig_.Open());
  const v1::AttemptOutcome outcome = rig_.Run(
      kMetric,
      "echo first; seq 300000; echo t=5 > /dev/stdout; seq 300000; echo last");
  EXPECT_EQ(ResultOf(outcome, "t").candidate().median(), 5);
  EXPECT_THAT(rig_.Printed(), StartsWith("first\n"));
  EXPECT_THAT(rig_.log, EndsWith("300000\nlast\n"));
  // The agent's line, the two runs of seq and the three echoes, less the cap.
  EXPECT_THAT(rig_.log, HasSubstr(absl::StrCat(30 + 2 * 1988895 + 15 - 2000,
                                               " bytes dropped")));
  EXPECT_LT(rig_.log.size(), 2100);
}

TEST_F(AttemptTest, EndlessOutputFailsOnlyIfItMustBeKept) {
  rig_.options.output_bytes = 2 << 20;
  ASSERT_OK(rig_.Open());
  const v1::AttemptOutcome outcome = rig_.Run(kMetric, "yes");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_THAT(outcome.failures(0).detail(), HasSubstr("more than 2 MiB"));
  EXPECT_CLEAN(rig_.Run("", "yes | head -c 5000000"));
}

TEST_P(EachIsolationLevelTest, SetupIsCachedByBuildCommandAndEnvironment) {
  rig_.AddTree("one", {{"old/file", ""}, {"kept", ""}});
  rig_.AddTree("two", {{"old/file", "2"}, {"kept", ""}});
  const auto sets_up = [&](const std::string& tree, const std::string& more) {
    EXPECT_CLEAN(rig_.Run(
        absl::StrCat("candidate { build { tree: '", tree, "' } }", more, R"(
          setup { shell: "echo working; rm -r old; echo 1 | tee made > ~/made" }
          setup { argv: ["mkdir", "old"] })"),
        "test -e kept -a ! -e old/file -a $(cat made ~/made | wc -l) = 2 && "
        "echo more | tee -a made >> ~/made"));
    return rig_.Printed() == "working\n";
  };
  EXPECT_TRUE(sets_up("one", ""));
  EXPECT_FALSE(sets_up("one", ""));
  EXPECT_TRUE(sets_up("two", ""));
  EXPECT_TRUE(sets_up("one", "env { key: 'A' value: '1' }"));
  EXPECT_TRUE(sets_up("one", "setup { shell: 'true' }"));
  ASSERT_OK(rig_.Open());
  EXPECT_FALSE(sets_up("one", ""));

  rig_.options.setup_cache_bytes = 1;
  ASSERT_OK(rig_.Open());
  EXPECT_TRUE(sets_up("one", ""));
  EXPECT_TRUE(sets_up("one", ""));
}

TEST_P(EachIsolationLevelTest, AFailedSetupIsNotCached) {
  const std::string job = absl::StrCat("setup { shell: 'test -e ",
                                       rig_.open.path().native(), "/mended' }");
  EXPECT_EQ(rig_.Run(job, "true").failures_size(), 1);
  EXPECT_EQ(rig_.Run(job, "true").failures_size(), 1);
  rig_.open.Write("mended", "");
  EXPECT_CLEAN(rig_.Run(job, "true"));
}

}  // namespace
}  // namespace samerig::measure
