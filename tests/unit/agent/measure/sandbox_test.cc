// What a job can and cannot do, with real namespaces and cgroups.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/base/ids.h"
#include "tests/unit/agent/measure/runner_rig.h"

namespace samerig::measure {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// An argument for `sleep` that no other process has.
std::string LongTime() { return absl::StrCat("900.", RandomSeed() % 1000000); }

template <typename Condition>
bool Eventually(Condition holds) {
  for (int tries = 0; tries < 3000 && !holds(); ++tries) usleep(20'000);
  return holds();
}

TEST_P(EachIsolationLevelTest, TheEnvironmentIsClean) {
  setenv("AGENT_SECRET", "x", 1);
  EXPECT_CLEAN(rig_.Run(R"(
      env { key: "A" value: "job" } env { key: "B" value: "${build}/x $HOME" }
      env { key: "SAMERIG_DEVICE" value: "mine" }
      candidate { env { key: "A" value: "side" } })",
                        R"sh(
      env | cut -d= -f1 | grep -v -x -e PWD -e SHLVL -e _ | sort | xargs
      echo $A $LC_ALL $SAMERIG_MACHINE $SAMERIG_DEVICE $SAMERIG_LAUNCH
      test "$B" = "$PWD"'/x $HOME' && test "${PATH%%:*}" = ${build}/bin &&
      test $LD_LIBRARY_PATH = ${build}/lib && test $$ != 1 && ! read line &&
      test "$(ls /proc/self/fd | xargs)" = "0 1 2 3" &&
      grep -q 'SigBlk:.0*$' /proc/self/status)sh"));
  EXPECT_EQ(rig_.Printed(),
            "A B HOME LANG LC_ALL LD_LIBRARY_PATH PATH SAMERIG_DEVICE "
            "SAMERIG_LAUNCH SAMERIG_MACHINE SAMERIG_PORT TMPDIR\nside C rack1 "
            "cpu 0\n");
}

TEST_P(EachIsolationLevelTest, EachSideWritesToItsOwnLayerForOneAttempt) {
  const Path tree = rig_.AddTree("app", {{"sub/count", "0\n"}, {"gone", ""}});
  for (int attempt = 0; attempt < 2; ++attempt) {
    const v1::AttemptOutcome outcome = rig_.Run(R"(
        base { build { tree: "app" } } candidate { build { tree: "app" } } least_pairs: 5
        metrics { name: "n" regex: 'n=(\\d+)' better: BETTER_LOWER })",
                                                R"sh(
        set -e; rm -f gone
        for f in sub/count $HOME/count $TMPDIR/count; do echo x >> $f; done
        echo n=$(cat sub/count $HOME/count $TMPDIR/count | grep -c x))sh");
    EXPECT_CLEAN(outcome);
    for (const v1::SideValues& side :
         {ResultOf(outcome, "n").base(), ResultOf(outcome, "n").candidate()}) {
      ASSERT_GE(side.values_size(), 4);
      // The warm-up wrote the first three.
      EXPECT_EQ(side.values(0), 6);
      EXPECT_EQ(side.values(3), 15);
    }
  }
  EXPECT_EQ(*ReadFile(tree / "sub/count"), "0\n");
  EXPECT_TRUE(std::filesystem::exists(tree / "gone"));
}

TEST_P(EachIsolationLevelTest, AJobLeavesNoMarkOnTheFoldersOfTheNext) {
  for (const char* mark :
       {"chmod 0 ~ . ..", "touch ../x ~/x; rmdir $TMPDIR",
        "rmdir ~; ln -s /etc ~; rmdir ${suite}; touch ${suite}"}) {
    EXPECT_CLEAN(rig_.Run("", absl::StrCat("set +e; ", mark, "; true")));
    EXPECT_CLEAN(rig_.Run("", "cd ..; find . -printf '%p %y %m\\n' | sort"));
    EXPECT_EQ(
        rig_.Printed(),
        ". d 755\n./build d 755\n./home d 755\n./suite d 755\n./tmp d 755\n");
  }
}

TEST(RunnerTest, AgentsOnOneHostKeepApart) {
  const auto work = [](const std::string& mark) {
    RunnerRig rig;
    ASSERT_OK(rig.Open());
    EXPECT_CLEAN(rig.Run(
        "launches: 20", absl::StrCat("touch ", mark, "; test $(ls) = ", mark)));
  };
  const std::jthread other(work, "a");
  work("b");
}

TEST_P(EachIsolationLevelTest, SharedFoldersAreReadAndNeverAltered) {
  const Path model = rig_.AddTree("model", {{"w", "weights\n"}});
  rig_.AddTree("files", {{"data/a", "data\n"}});
  rig_.open.Write("plain", "host\n");
  EXPECT_CLEAN(rig_.Run(
      R"(suite_files { tree: "files" }
         inputs { key: "model" value { tree: "model" } })",
      absl::StrCat("cat ${suite}/data/a ${model}/w ", rig_.open.path().native(),
                   "/plain; (echo x > ${model}/w) 2> /dev/null || true")));
  EXPECT_EQ(rig_.Printed(), "data\nweights\nhost\n");
  EXPECT_EQ(*ReadFile(model / "w"), "weights\n");
}

TEST_P(EachIsolationLevelTest, AHostBuildGetsALayerToo) {
  const Path build =
      rig_.open.Write("a b/bin/app", "#!/bin/sh\ntouch made\n", 0755)
          .parent_path()
          .parent_path();
  const auto job = [](const Path& path) {
    return absl::StrCat(
        "command { argv: 'app' } candidate { build { host_path: '",
        path.native(), "' } }");
  };
  EXPECT_CLEAN(rig_.Run(job(build)));
  EXPECT_FALSE(std::filesystem::exists(build / "made"));

  for (const Path& bad : {build / "absent", build / "bin/app", rig_.data.path(),
                          rig_.data.path().parent_path()}) {
    const v1::AttemptOutcome outcome = rig_.Run(job(bad));
    ASSERT_EQ(outcome.failures_size(), 1) << bad;
    EXPECT_EQ(outcome.failures(0).kind(), v1::Failure::KIND_SETUP);
    EXPECT_THAT(outcome.failures(0).detail(), HasSubstr(bad.native()));
  }
}

TEST_P(EachIsolationLevelTest, AHostBuildOpensNoClosedFolder) {
  if (geteuid() != 0) GTEST_SKIP() << "only root runs jobs as another user";
  rig_.open.Write("closed/build/key", "secret");
  chmod((rig_.open.path() / "closed").c_str(), 0700);
  const v1::AttemptOutcome outcome =
      rig_.Run(absl::StrCat("candidate { build { host_path: '",
                            rig_.open.path().native(), "/closed/build' } }"),
               "cat key");
  EXPECT_EQ(outcome.failures_size(), 1);
  EXPECT_THAT(rig_.log, Not(HasSubstr("secret")));
}

TEST_P(EachIsolationLevelTest, StragglersDieAfterEachLaunch) {
  const std::string time = LongTime();
  EXPECT_CLEAN(rig_.Run("launches: 3", absl::StrCat(R"sh(
      test -e pid && kill -0 $(cat pid) && exit 1
      setsid sh -c 'echo $$ > new; exec sleep )sh",
                                                    time, R"sh(' &
      until test -s new; do sleep 0.01; done; mv new pid)sh")));
  EXPECT_THAT(ProcessesWith(time), IsEmpty());
}

TEST_P(EachIsolationLevelTest, AStopEndsEveryProcess) {
  const std::string time = LongTime();
  std::stop_source stop;
  rig_.on_log = [&] {
    if (stop.stop_requested() || !absl::StrContains(rig_.log, "up\n")) return;
    ASSERT_TRUE(Eventually([&] { return ProcessesWith(time).size() == 2; }));
    EXPECT_TRUE(rig_.owns(ProcessesWith(time)[0]));
    EXPECT_FALSE(rig_.owns(getpid()));
    stop.request_stop();
  };
  const v1::AttemptOutcome outcome = rig_.Run(
      "", absl::StrCat("setsid -f sleep ", time, "; echo up; sleep ", time),
      stop.get_token());
  EXPECT_EQ(outcome.lab_fault().kind(), v1::Failure::KIND_LOST);
  EXPECT_THAT(outcome.failures(), IsEmpty());
  EXPECT_THAT(ProcessesWith(time), IsEmpty());
  EXPECT_CLEAN(rig_.Run("", "true"));
}

TEST_P(EachIsolationLevelTest, NothingOutlivesAKilledAgent) {
  const std::string time = LongTime();
  RunnerRig doomed(GetParam());
  const pid_t agent = fork();
  if (agent == 0) {
    if (doomed.Open().ok()) {
      doomed.Run("", absl::StrCat("touch left; setsid -f sleep ", time,
                                  "; sleep ", time));
    }
    _exit(1);
  }
  EXPECT_TRUE(Eventually([&] { return ProcessesWith(time).size() == 2; }));
  kill(agent, SIGKILL);
  waitpid(agent, nullptr, 0);
  EXPECT_TRUE(Eventually([&] { return ProcessesWith(time).empty(); }));
  ASSERT_OK(doomed.Open());
  EXPECT_CLEAN(doomed.Run("", "test ! -e left"));
}

TEST_P(EachIsolationLevelTest, UsageIsThatOfTheWholeTreeAndNotTheAgents) {
  const std::string ballast(size_t{64} << 20, 'x');
  const auto median = [&](const std::string& shell, const char* metric) {
    return ResultOf(rig_.Run("", shell), metric).candidate().median();
  };
  EXPECT_LT(median("true", "peak_memory"), ballast.size() / 4);
  EXPECT_GT(median("dd if=/dev/zero of=/dev/null bs=32M count=1; true",
                   "peak_memory"),
            32 << 20);
  // The kernel ends the orphan after roughly a second; the rest use almost
  // none.
  EXPECT_GT(
      median("(sh -c 'ulimit -t 1; while :; do :; done' &) | cat", "cpu_time"),
      0.1);
}

TEST_P(EachIsolationLevelTest, AJobKeepsToItsCores) {
  rig_.placement.cpus = {rig_.placement.cpus.back()};
  EXPECT_CLEAN(rig_.Run("", "grep Cpus_allowed_list /proc/self/status"));
  EXPECT_THAT(rig_.log,
              HasSubstr(absl::StrCat("\t", rig_.placement.cpus[0], "\n")));
}

TEST_P(EachIsolationLevelTest,
       PassingTheMemoryLimitIsAFailureAndTheNextJobIsFine) {
  const std::string hog = "dd if=/dev/zero of=/dev/null bs=64M count=1; true";
  const v1::AttemptOutcome outcome = rig_.Run("memory_bytes: 25165824", hog);
  ASSERT_EQ(outcome.failures_size(), 1) << outcome.DebugString();
  EXPECT_EQ(outcome.failures(0).kind(), v1::Failure::KIND_MEMORY);
  EXPECT_THAT(outcome.failures(0).detail(), HasSubstr("24 MiB"));
  EXPECT_CLEAN(rig_.Run("", hog));
}

TEST_P(EachIsolationLevelTest, TheOutcomeSaysWhatIsolationWasInForce) {
  const v1::Fingerprint said = rig_.Run("", "true").fingerprint();
  EXPECT_EQ(said.isolation(), GetParam());
  if (GetParam() == v1::ISOLATION_FULL) return;
  EXPECT_THAT(said.isolation_gaps(), Not(IsEmpty()));
  EXPECT_TRUE(rig_.Run("isolation: ISOLATION_FULL", "true").has_lab_fault());
}

TEST_P(EachIsolationLevelTest, WithNamespacesAJobSeesOnlyWhatIsItsOwn) {
  if (GetParam() == v1::ISOLATION_BASIC) GTEST_SKIP() << "needs namespaces";
  const Path token = rig_.open.Write("token", "secret");
  rig_.options.hidden.push_back(token);
  ASSERT_OK(rig_.Open());
  rig_.placement.denied_nodes = {"/dev/full"};
  const std::string refused = absl::StrCat(
      "for f in ", token.native(), " /proc/1/root", token.native(),
      " /dev/full; do if head -c1 $f; then exit 1; fi; done 2> /dev/null; ls ",
      rig_.data.path().native(), " 2> /dev/null || true; head -c0 /dev/zero");
  EXPECT_CLEAN(
      rig_.Run("base {} candidate {}",
               absl::StrCat("pwd; echo /proc/[0-9]* | wc -w; ", refused)));
  EXPECT_THAT(rig_.Printed(),
              testing::MatchesRegex("(/samerig/build\n[2-4]\n)+"));

  rig_.placement.denied_nodes.clear();
  EXPECT_CLEAN(rig_.Run("", "head -c1 /dev/full && touch /dev/shm/left"));
  EXPECT_CLEAN(rig_.Run("", "test ! -e /dev/shm/left"));
}

TEST(FullIsolationTest, AJobIsAnotherUserUnderLimitsThatItCannotLift) {
  RunnerRig rig;
  rig.options.max_processes = 16;
  OPEN_OR_SKIP(rig, v1::ISOLATION_FULL);
  rig.placement.cpus.resize(1);
  EXPECT_CLEAN(rig.Run("",
                       "test $(id -u) != 0 && ! id -G | grep -w 0 && "
                       "test $(taskset ffffffff nproc) = 1"));
  const v1::AttemptOutcome outcome =
      rig.Run("", "for i in $(seq 40); do sleep 900 & done");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_THAT(outcome.failures(0).detail(), HasSubstr("--job-processes"));
}

TEST(RunnerTest, AnAgentThatCannotRunJobsSaysWhy) {
  RunnerRig rig;
  rig.options.launcher = "/no/launcher";
  EXPECT_THAT(rig.Open(), FailsWith("/no/launcher"));
}

}  // namespace
}  // namespace samerig::measure
