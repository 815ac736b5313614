// The paths that builds were submitted from, and the check on the code that
// ran.
#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/ids.h"
#include "tests/unit/agent/measure/sides.h"

namespace samerig::measure {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string From(const std::string& base, const std::string& candidate) {
  return absl::StrCat("base { build { tree: 'a' paths: '", base, "' } }",
                      "candidate { build { tree: 'b' paths: '", candidate,
                      "' } }");
}

constexpr char kTwoBuilds[] =
    "base { build { tree: 'a' } } candidate { build { tree: 'b' } } ";

TEST_P(JobSidesTest, EachSeesItsOwnBuildAtEverySubmittedPath) {
  SKIP_WITHOUT_NAMESPACES();
  rig_.AddTree("a", {{"which", "a"}});
  rig_.AddTree("b", {{"which", "b"}});
  rig_.open.Write("there/which", "host");
  rig_.open.Write("closed/build/which", "host");
  chmod((open_ + "/closed").c_str(), 0700);
  fs::create_symlink("there", open_ + "/link");
  const std::string absent = "samerig-" + RandomHex(4);
  for (const std::string& path :
       {open_ + "/there", open_ + "/link", open_ + "/closed/build",
        open_ + "/absent/deep", open_ + "/a b,c:d/$x", "/" + absent + "/build",
        "/usr/" + absent, "/dev/shm/" + absent, rig_.data.path().native(),
        rig_.data.path().native() + "/own/jobs", open_, open_ + "/other/old"}) {
    Begin(From(path, "OPEN/other"));
    const std::string read =
        "cat '" + path + "/which' OPEN/other/which; ls /usr/bin/sh";
    EXPECT_EQ(Sh(0, read), "aa/usr/bin/sh\n") << path;
    EXPECT_EQ(Sh(1, read), "bb/usr/bin/sh\n") << path;
    EXPECT_FALSE(At(0).LeftState().value()) << path;
    EXPECT_EQ(Sh(1, "echo x > '" + path + "/new'; cat new"), "x\n") << path;
    EXPECT_THAT(At(0).warnings(), IsEmpty()) << path;
  }
  EXPECT_FALSE(fs::exists("/" + absent) || fs::exists("/usr/" + absent) ||
               fs::exists(open_ + "/absent") || fs::exists(open_ + "/new"));
  Begin("candidate {}");
  EXPECT_THAT(Sh(1, "ls / /usr /dev/shm"), Not(HasSubstr(absent)));
}

TEST_P(JobSidesTest, APathThatJobsNeedIsLeftAlone) {
  SKIP_WITHOUT_NAMESPACES();
  rig_.AddTree("a", {{"which", "a"}});
  rig_.AddTree("b", {{"which", "b"}});
  fs::create_symlink("/usr", open_ + "/link");
  fs::create_symlink("loop", open_ + "/loop");
  for (const char* path :
       {"/", "/usr", "/usr/", "/bin", "/lib", "/etc", "/tmp", "/proc/self",
        "/sys/fs", "/dev", "/dev/null", "/samerig", "/samerig/home",
        "/opt/../usr", "/etc/passwd", "OPEN/link", "OPEN/loop"}) {
    Begin(From(path, "relative"));
    EXPECT_EQ(Sh(0, "cat which; ls ~ > /dev/null; test ! -e /usr/which"), "a")
        << path;
    EXPECT_THAT(At(0).warnings(), Contains(HasSubstr("cannot show"))) << path;
  }
}

TEST_P(JobSidesTest, ASubmittedPathUncoversNothing) {
  SKIP_WITHOUT_NAMESPACES();
  rig_.AddTree("a", {{"secret", ""}});
  rig_.AddTree("b", {{"secret", ""}});
  const std::string data = rig_.data.path();
  Begin(From(data + "/x/y", data + "/b"));
  EXPECT_EQ(Sh(0, "cd " + data + "; ls . x"), ".:\nb\nx\n\nx:\ny\n");
  if (geteuid() != 0) return;

  for (const mode_t mode : {0700, 0711}) {
    const Path folder =
        rig_.open.Write("closed/secret", "", 0600).parent_path();
    chmod(folder.c_str(), mode);
    Begin(From("OPEN/closed/x", "OPEN/closed/y") +
          "setup { shell: 'touch /tmp/x' }");
    EXPECT_THAT(Sh(0, "ls OPEN/closed || true"), Not(HasSubstr("secret")));
  }
}

TEST_P(JobSidesTest, AnInputIsAlsoAtItsPath) {
  SKIP_WITHOUT_NAMESPACES();
  rig_.AddTree("a", {{"which", "a"}});
  rig_.AddTree("b", {{"which", "b"}});
  rig_.AddTree("tool", {{"which", "t"}});
  Begin(From("OPEN/src/old", "OPEN/src/new") +
        "inputs { key: 'src' value { tree: 'tool' paths: 'OPEN/src' } }");
  EXPECT_EQ(Sh(0, "cd OPEN/src; cat which old/which new/which"), "taa");
  EXPECT_THAT(Sh(0, "touch OPEN/src/which"), HasSubstr("Read-only"));
}

// The loader takes any library as a preload, and ignores what follows its end.
std::string Library(const std::string& mark) {
  for (const char* folder : {"/usr/lib/x86_64-linux-gnu", "/usr/lib64",
                             "/usr/lib/aarch64-linux-gnu", "/usr/lib"}) {
    const auto bytes = ReadFile(Path(folder) / "libdl.so.2");
    if (bytes.ok()) return *bytes + mark;
  }
  return "";
}

TEST_P(JobSidesTest, ALibraryFromOutsideThatDiffersIsTheWrongCode) {
  ASSERT_NE(Library(""), "");
  rig_.AddTree("a", {{"x/libv.so.1", Library("a")}, {"libs.so", Library("")}});
  rig_.AddTree("b", {{"x/libv.so.1", Library("b")}, {"libs.so", Library("")}});
  rig_.open.Write("build/x/libv.so.1", Library("b"));
  rig_.open.Write("build/libs.so", Library(""));
  const std::string load = "LD_PRELOAD=OPEN/build/x/libv.so.1 /bin/true";
  const auto wrong = AllOf(HasSubstr("not its own x/libv.so.1"),
                           HasSubstr("LD_LIBRARY_PATH=${build}/x"));
  Begin(kTwoBuilds);
  EXPECT_THAT(CheckCode(load), wrong);
  if (namespaces()) {
    EXPECT_THAT(CheckCode(load), HasSubstr("--built-at " + open_ + "/build,"));
  }

  Begin(From("OPEN/old", "OPEN/build"));
  if (namespaces()) {
    EXPECT_EQ(CheckCode(load), "");
    EXPECT_THAT(checked_.base_loaded(), Contains("${build}/x/libv.so.1"));
    EXPECT_THAT(checked_.warnings(), IsEmpty());
  } else {
    EXPECT_THAT(CheckCode(load), wrong);
  }

  // It is the same in both builds, or the builds are the same.
  Begin(kTwoBuilds);
  EXPECT_EQ(CheckCode("LD_PRELOAD=OPEN/build/libs.so cat x/* > /dev/null"), "");
  EXPECT_THAT(checked_.warnings(), Contains(HasSubstr("not its own libs.so")));
  Begin(
      "base { build { tree: 'a' content: 'c' } }"
      "candidate { build { tree: 'b' content: 'c' } }");
  EXPECT_EQ(CheckCode(load), "");
  EXPECT_FALSE(checked_.builds_unused());
}

TEST_P(JobSidesTest, AScriptOrDataFromWhereItWasBuiltIsTheWrongCode) {
  for (const std::string name : {"a", "b"}) {
    rig_.AddTree(name, {{"run", "#!/bin/sh\ncat " + open_ + "/built/$1\n"},
                        {"env/x.pth", open_ + "/built/src\n"},
                        {"src/m.py", name},
                        {"weights", name},
                        {"same.py", ""}});
  }
  for (const char* file : {"src/m.py", "src/__pycache__/m.cpython-311.pyc",
                           "weights", "same.py"}) {
    rig_.open.Write(Path("built") / file, "b");
  }
  Begin(kTwoBuilds);
  EXPECT_THAT(CheckCode("./run src/m.py"), HasSubstr("not its own src/m.py"));
  EXPECT_THAT(CheckCode("./run src/__pycache__/m.cpython-311.pyc"),
              HasSubstr("not its own src/m.py"));
  EXPECT_THAT(CheckCode("./run weights"), HasSubstr("not its own weights"));
  EXPECT_EQ(CheckCode("./run same.py"), "");
  EXPECT_EQ(CheckCode("./run src/m.py; cat src/m.py"), "");
}

TEST_P(JobSidesTest, ABuildOfVeryManyFoldersIsWatchedFromItsTop) {
  // With overlays, the kernel watches all of it at once.
  if (namespaces()) return;
  for (const std::string name : {"a", "b"}) {
    rig_.AddTree(name, {{"run", "#!/bin/sh\ncat " + open_ + "/built/$1\n"},
                        {"env/x.pth", open_ + "/built/src\n"},
                        {"src/m.py", name}});
  }
  rig_.open.Write("built/src/m.py", "b");
  rig_.options.watched_folders = 6;
  for (int i = 0; i < 9; ++i)
    fs::create_directories(rig_.data.path() / "a/vendor" / std::to_string(i));
  Begin(kTwoBuilds);
  EXPECT_THAT(CheckCode("./run src/m.py"),
              HasSubstr("/built/src/m.py, not its own src/m.py"));
  EXPECT_EQ(CheckCode("cat src/m.py"), "");
  EXPECT_THAT(checked_.warnings(), Contains(HasSubstr("was partial")));
}

TEST_P(JobSidesTest, AHostBuildMayUseItsOwnPathButNotTheOthers) {
  for (const std::string name : {"v1", "v2"}) {
    rig_.open.Write(name + "/libv.so", Library(name));
  }
  Begin(R"(base { build { host_path: 'OPEN/v1' } env { key: 'V' value: 'v1' } }
      candidate { build { host_path: 'OPEN/v2' } env { key: 'V' value: 'v2' } })");
  EXPECT_EQ(CheckCode("LD_PRELOAD=OPEN/$V/libv.so /bin/true"), "");
  EXPECT_THAT(CheckCode("LD_PRELOAD=OPEN/v1/libv.so /bin/true"),
              HasSubstr("the candidate loaded"));
}

TEST_P(JobSidesTest, BuildsAreUnusedOnlyIfNothingOpenedThem) {
  rig_.AddTree("a", {{"same", "true"}, {"data", "1"}});
  rig_.AddTree("b", {{"same", "true"}, {"data", "2"}});
  const auto unused = [&](const std::string& job, const std::string& shell) {
    Begin(job);
    EXPECT_EQ(CheckCode(shell), "");
    return checked_.builds_unused();
  };
  const std::string two = kTwoBuilds;
  EXPECT_TRUE(unused(two, "ls; date > new; cat new"));
  EXPECT_FALSE(unused(two, "cat data"));
  EXPECT_THAT(checked_.warnings(), Not(Contains(HasSubstr("nothing that"))));
  EXPECT_FALSE(unused(two, "./same"));
  EXPECT_THAT(checked_.warnings(),
              Contains(HasSubstr("nothing that ran does")));
  EXPECT_FALSE(unused(two, "true <> data"));
  for (int cached = 0; cached < 2; ++cached) {
    EXPECT_FALSE(unused(two + "setup { shell: 'cp data ~' }", "cat ~/data"));
    EXPECT_TRUE(unused(two + "setup { shell: 'date > made' }", "cat made"));
  }
  EXPECT_FALSE(
      unused("base { build { tree: 'a' } env { key: 'X' value: '1' } }"
             "candidate { build { tree: 'b' } }",
             "true"));
  EXPECT_FALSE(
      unused("base { build { tree: 'a' } } candidate { build { tree: 'a' } }",
             "true"));
  fs::create_symlink("/etc/passwd", rig_.data.path() / "a/link");
  fs::create_symlink("/etc/group", rig_.data.path() / "b/link");
  EXPECT_FALSE(unused(two, "cat link"));
}

}  // namespace
}  // namespace samerig::measure
