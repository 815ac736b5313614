// What the launcher and the agent note of how a launch ended.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/launcher/limits.h"
#include "common/base/ids.h"
#include "tests/unit/agent/measure/sides.h"

namespace samerig::measure {
namespace {

pid_t ParentOf(pid_t pid) {
  const std::string stat = *ReadFile(absl::StrCat("/proc/", pid, "/stat"));
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')')), ' ');
  return std::stoi(fields[2]);
}

TEST_P(JobSidesTest, WorkThatOutlastsTheCommandIsNoticed) {
  Begin("candidate {}");
  EXPECT_FALSE(Launch(1, "true").ending.left_running);
  EXPECT_FALSE(Launch(1, "sleep 900 & kill -9 $!").ending.left_running);
  EXPECT_TRUE(Launch(1, "sleep 900 &").ending.left_running);
  EXPECT_TRUE(Launch(1, "while :; do :; done &").ending.left_running);
  // Whether it ends within the grace or not, it cannot hide.
  const isolation::Ending ending = Launch(1, "sleep 0.01 &").ending;
  EXPECT_TRUE(ending.left_running || ending.wall_seconds >= 0.01);
}

TEST_P(JobSidesTest, AStopOfTheLauncherOrTheAgentIsAPause) {
  Begin("candidate {}");
  isolation::NoticeStops();
  const pthread_t agent = pthread_self();
  for (const bool of_launcher : {true, false}) {
    const std::string time = absl::StrCat("900.", RandomSeed() % 1000000);
    const std::jthread outsider([&] {
      while (ProcessesWith(time).empty()) usleep(1000);
      const pid_t job = ProcessesWith(time)[0];
      // Being continued is all that a process learns of having been stopped.
      if (of_launcher) {
        kill(ParentOf(job), SIGSTOP);
        kill(ParentOf(job), SIGCONT);
      } else {
        pthread_kill(agent, SIGCONT);
      }
      kill(job, SIGKILL);
    });
    EXPECT_TRUE(Launch(1, "exec sleep " + time).ending.paused) << of_launcher;
  }
  EXPECT_FALSE(Launch(1, "true").ending.paused);
}

TEST_P(JobSidesTest, PeakMemoryIsOfAllProcessesButNotOfThePageCache) {
  Begin("candidate {} gate: 'peak_memory'");
  // Each fills its buffer, and holds it until the reader has gone.
  const auto workers = [&](int count) {
    return Launch(1, absl::StrCat("for i in $(seq ", count, R"sh(); do
        dd if=/dev/zero bs=20M count=1 |
          { head -c1 > $i; until test -e go; do sleep 0.02; done; } &
      done
      until test $(cat [0-9] | wc -c) = )sh",
                                  count, R"sh(; do sleep 0.02; done
      sleep 0.3; touch go; wait; rm go [0-9])sh"))
        .ending;
  };
  const isolation::Ending one = workers(1);
  EXPECT_GT(one.peak_bytes, 20 << 20);
  EXPECT_LT(one.peak_bytes, 35 << 20);
  EXPECT_EQ(one.total_memory, GetParam() == v1::ISOLATION_FULL);
  if (!one.total_memory) return;
  EXPECT_GT(workers(4).peak_bytes, 70 << 20);
  // There a file really is memory.
  if (Sh(1, "stat -fc %T .") == "tmpfs\n") return;
  EXPECT_LT(
      Launch(1, "head -c 60M /dev/zero > f; sleep 0.05").ending.peak_bytes,
      20 << 20);
}

TEST(LimitsTest, JobsDoNotInheritTheAgentsSoftLimits) {
  const auto limits_under = [](rlim_t files) {
    rlimit own{};
    getrlimit(RLIMIT_NOFILE, &own);
    const rlimit lowered = {std::min(files, own.rlim_max), own.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lowered);
    RunnerRig rig;
    EXPECT_OK(rig.Open());
    EXPECT_CLEAN(rig.Run("", "cat /proc/self/limits"));
    setrlimit(RLIMIT_NOFILE, &own);
    return rig.Printed();
  };
  EXPECT_EQ(limits_under(256), limits_under(4096));
}

TEST(LimitsDeathTest, ALowerHardLimitIsInTheFingerprint) {
  const auto lowered = [] {
    const rlimit limit = {256, 256};
    setrlimit(RLIMIT_NOFILE, &limit);
    _exit(launcher::DescribeLowLimits().starts_with("open files 256") ? 0 : 1);
  };
  EXPECT_EXIT(lowered(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace samerig::measure
