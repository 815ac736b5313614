// What launches leave behind, and who can meet it.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "tests/unit/agent/measure/sides.h"

namespace samerig::measure {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char kApp[] = "candidate { build { tree: 'app' } } ";

TEST_P(JobSidesTest, LeftStateIsWhatALaterLaunchWouldMeet) {
  rig_.AddTree("app", {{"sub/data", "1"}, {"out/keep", ""}});
  const struct {
    const char* shell;
    bool state;
    bool needs_namespaces = false;
  } cases[] = {
      {"cat sub/data", false},
      {"date > out/result.json", false},
      {"for d in sub ~ $TMPDIR; do touch $d/t; rm $d/t; done", false},
      {"touch /tmp/t$SAMERIG_PORT; rm /tmp/t$SAMERIG_PORT", false},
      {"touch sub/new", true},
      {"echo 2 >> sub/data", true},
      {"rm sub/data", true},
      {"rm -r sub", true},
      {"chmod 700 sub", true},
      {"mkdir ~/choice", true},
      {"touch $TMPDIR/x", true},
      {"touch ../x", true},
      {"touch /tmp/x", true, true},
      {"touch /var/tmp/x", true, true},
      {"touch /run/lock/x", true, true},
      {"touch /dev/shm/x", true, true},
      {"ipcmk -M 1000", true, true},
  };
  for (const char* setup : {"", "setup { shell: 'echo s > made' }"}) {
    Begin(absl::StrCat(kApp, "base {} output: 'out/result.json' ", setup,
                       "links { key: 'l' value: 'sub' }"));
    const std::string list =
        "cd ..; find build home tmp -printf '%p %y %m\\n' | sort; cat build/l/*"
        "; ls . ";
    const std::string fresh = Sh(1, list);
    for (const auto& [shell, state, needs_namespaces] : cases) {
      if (needs_namespaces && !namespaces()) continue;
      EXPECT_FALSE(Launch(1, shell).failure) << shell;
      EXPECT_EQ(At(1).LeftState().value(), state) << shell;
      EXPECT_EQ(At(1).Refresh().value().has_value(), false);
      EXPECT_FALSE(At(1).LeftState().value()) << shell;
      EXPECT_EQ(Sh(1, list), fresh) << shell;
    }
  }
}

TEST_P(JobSidesTest, NoSideAndNoLaterJobMeetsAnothersWrites) {
  SKIP_WITHOUT_NAMESPACES();
  const std::string each = "for d in /tmp /var/tmp /run/lock /dev/shm; do";
  const std::string count =
      each + " echo >> $d/samerig-mark; cat $d/samerig-mark; done | wc -l;" +
      "ipcmk -M 10 > /dev/null; ipcs -m | grep -c 0x";
  for (int job = 0; job < 2; ++job) {
    Begin("base {} candidate {} other_candidates { variant: 'x' }");
    for (const char* want : {"4\n1\n", "8\n2\n"}) {
      for (const int side : {0, 1, 2}) EXPECT_EQ(Sh(side, count), want);
    }
  }
  EXPECT_FALSE(std::filesystem::exists("/tmp/samerig-mark"));
}

TEST_P(JobSidesTest, AWriteToAHostsFolderInTmpStaysInTheSidesLayer) {
  SKIP_WITHOUT_NAMESPACES();
  Begin("base {} candidate {}");
  if (Sh(0, "stat -fc %T OPEN") != "overlayfs\n")
    GTEST_SKIP() << "this folder is not under an overlay of /tmp";
  EXPECT_EQ(Sh(0, "touch OPEN/gone; rm OPEN/gone"), "");
  EXPECT_FALSE(At(0).LeftState().value());
  EXPECT_EQ(Sh(0, "touch OPEN/x; ls OPEN"), "x\n");
  EXPECT_TRUE(At(0).LeftState().value());
  EXPECT_EQ(Sh(1, "ls OPEN"), "");
  EXPECT_TRUE(std::filesystem::is_empty(open_));
}

TEST_P(JobSidesTest, EachJobSeesTheHostsTmpAsItIsNow) {
  for (const char* text : {"", "one", "two", ""}) {
    std::filesystem::remove(open_ + "/input");
    if (*text != '\0') rig_.open.Write("input", text);
    Begin("candidate {}");
    EXPECT_EQ(Sh(1, "cat OPEN/input 2> /dev/null || true"), text);
  }
}

TEST_P(JobSidesTest, ALaunchSeesAFileThatTheHostMakesMeanwhile) {
  Begin("candidate {} timeout_seconds: 120");
  rig_.on_log = [&] {
    if (absl::StrContains(rig_.log, "absent")) rig_.open.Write("late", "");
  };
  EXPECT_EQ(Sh(1,
               "test -e OPEN/late || echo absent; "
               "until test -e OPEN/late; do sleep 0.05; done"),
            "absent\n");
  rig_.on_log = nullptr;
}

TEST_P(JobSidesTest, WhatSetupLeftInTheLayersComesBack) {
  SKIP_WITHOUT_NAMESPACES();
  const std::string each = "for d in /tmp /var/tmp /run/lock /dev/shm; do ";
  for (int job = 0; job < 2; ++job) {
    Begin("base {} candidate {} setup { shell: '" + each +
          "mkdir $d/s-d; echo s > $d/s-d/f; done' }");
    for (int round = 0; round < 2; ++round) {
      EXPECT_EQ(Sh(1, each + "cat $d/s-d/f; done"), "s\ns\ns\ns\n");
      EXPECT_FALSE(At(1).LeftState().value());
      EXPECT_EQ(Sh(1, each + "rm $d/s-d/f; done"), "");
      EXPECT_TRUE(At(1).LeftState().value());
      ASSERT_OK(At(1).Refresh().status());
    }
  }
  Begin("candidate {}");
  EXPECT_EQ(Sh(1, each + "test ! -e $d/s-d; done"), "");
}

TEST_P(JobSidesTest, TheHostIsReadOnlyButForWritablePaths) {
  SKIP_WITHOUT_NAMESPACES();
  Begin("candidate {}");
  for (const char* folder : {"", "/etc", "/var", "/run", "/dev"}) {
    EXPECT_THAT(Sh(1, absl::StrCat("touch ", folder, "/samerig-mark")),
                HasSubstr("under the suite's `writable`"));
  }
  Begin("candidate { build { paths: 'OPEN' } } writable: 'OPEN/log'");
  EXPECT_THAT(Unprepared(1).Prepare(), FailsWith("this machine lacks"));
  std::filesystem::permissions(rig_.open.Write("log/old", "").parent_path(),
                               std::filesystem::perms::all);
  Begin("candidate { build { paths: 'OPEN' } } writable: 'OPEN/log'");
  EXPECT_EQ(Sh(1, "echo kept > OPEN/log/new"), "");
  EXPECT_EQ(ReadFile(open_ + "/log/new").value_or(""), "kept\n");

  const std::string data = rig_.data.path();
  for (const std::string& path : {data, std::string("/")}) {
    Begin("candidate {} writable: '" + path + "'");
    EXPECT_THAT(Unprepared(1).Prepare(), FailsWith("`writable` names"));
  }
  Begin("candidate {} writable: '" + Path(data).parent_path().native() + "'");
  EXPECT_THAT(Sh(1, "ls " + data), HasSubstr("Permission denied"));
}

TEST_P(JobSidesTest, EachSideHasItsOwnPortAndMayHaveItsOwnNetwork) {
  const std::string network = "readlink /proc/self/ns/net";
  const std::string hosts =
      std::filesystem::read_symlink("/proc/self/ns/net").native() + "\n";
  Begin("base {} candidate {}");
  EXPECT_NE(Sh(0, "echo $SAMERIG_PORT"), Sh(1, "echo $SAMERIG_PORT"));
  EXPECT_EQ(Sh(0, network), hosts);

  for (const char* key : {"network: NETWORK_PRIVATE", "service {}"}) {
    Begin(absl::StrCat("base {} candidate {} ", key));
    if (!namespaces()) {
      EXPECT_THAT(At(0).warnings(),
                  testing::Contains(HasSubstr("private network")));
      continue;
    }
    if (*key == 's') {
      EXPECT_THAT(At(0).warnings(), testing::IsEmpty());
      continue;
    }
    EXPECT_NE(Sh(0, network), Sh(1, network));
    EXPECT_NE(Sh(0, network), hosts);
    EXPECT_THAT(Sh(0, "cat /proc/net/fib_trie"), HasSubstr("127.0.0.1"));
  }
}

TEST_P(JobSidesTest, ACachedSetupNeverBringsAnotherSidesPort) {
  Begin("base {} candidate {} setup { shell: 'echo $SAMERIG_PORT > port' }");
  for (const int side : {0, 1}) {
    EXPECT_EQ(Sh(side, "cat port"), Sh(side, "echo $SAMERIG_PORT"));
  }
  // A compiler, too, leaves the port in a form that no search finds.
  Begin(
      "base {} candidate {} setup { shell: 'printf %x $SAMERIG_PORT > port' }");
  for (const int side : {0, 1}) {
    EXPECT_EQ(Sh(side, "cat port"), Sh(side, "printf %x $SAMERIG_PORT"));
  }
}

TEST_P(JobSidesTest, FilesThatDoNotMatchUseUpNoneOfASearchsLimit) {
  Begin("candidate {}");
  Sh(1, "mkdir -p a/b c; touch 1 2 a/3 a/b/4 a/b/x.log c/5 c/6 y.log");
  isolation::View& view = At(1).view();
  EXPECT_THAT(*view.Find(view.build() / "**/*.log", 2),
              testing::UnorderedElementsAre(HasSubstr("/a/b/x.log"),
                                            HasSubstr("/y.log")));
}

TEST_P(JobSidesTest, AJobHasUpToSixteenVariants) {
  std::string job = "base {} candidate { variant: 'v1' }";
  for (int i = 2; i <= 17; ++i) {
    absl::StrAppend(&job, "other_candidates { variant: 'v", i, "' }");
  }
  Begin(job);
  for (int i = 0; i <= 16; ++i) EXPECT_EQ(Sh(i, "ls; touch mark"), "");
  EXPECT_EQ(At(16).Blame({}).variant(), "v16");
  EXPECT_THAT(Unprepared(17).Prepare(), FailsWith("at most 16 variants"));
}

TEST_P(JobSidesTest, AFailureNamesWhatWasLeftOutOfTheBuild) {
  rig_.AddTree("app", {{".samerigignore", "data/"}});
  Begin(kApp);
  EXPECT_THAT(Sh(1, "cat .git/HEAD"), HasSubstr("!.git in .samerigignore"));
  EXPECT_THAT(Sh(1, "cat data/x"), HasSubstr(".samerigignore does not"));
  EXPECT_THAT(Sh(1, "false"), Not(HasSubstr(".samerigignore")));
}

}  // namespace
}  // namespace samerig::measure
