// Cgroup v2 against a folder that stands in for the kernel. Real cgroups are
// used in tests/unit/agent/measure.
#include "agent/isolation/cgroup.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "tests/support/testing.h"

namespace samerig::isolation {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string Show(const CgroupFolders& folders) {
  std::string text;
  for (const auto& [controller, folder] : folders) {
    absl::StrAppend(&text, controller,
                    folder.v2 ? "=v2:" : "=v1:", folder.path.native(), " ");
  }
  return text;
}

TEST(FindOwnCgroupsTest, FindsItsPlaceInEachHierarchy) {
  const struct {
    const char *claim, *mounts, *membership, *want;
  } cases[] = {
      {"unified", "30 2 0:26 / /c rw shared:4 - cgroup2 cgroup2 rw\n",
       "0::/a.slice/b:c\n",
       "cpuset=v2:/c/a.slice/b:c memory=v2:/c/a.slice/b:c "
       "pids=v2:/c/a.slice/b:c "},
      {"hybrid",
       "1 2 0:1 / /u rw - cgroup2 cgroup2 rw\n"
       "2 2 0:2 / /m\\040x rw - cgroup cgroup rw,memory,devices\n",
       "4:memory,devices:/job\n1:name=systemd:/s\n0::/\n",
       "cpuset=v2:/u devices=v1:/m x/job memory=v1:/m x/job pids=v2:/u "},
      {"a container mounts only its own part",
       "1 2 0:1 /docker/1 /p rw - cgroup cgroup rw,pids\n"
       "2 2 0:2 /docker/2 /m rw - cgroup cgroup rw,memory\n",
       "2:pids:/docker/1\n3:memory:/docker/1\n", "pids=v1:/p "},
      {"none", "", "", ""},
  };
  for (const auto& [claim, mounts, membership, want] : cases) {
    EXPECT_EQ(Show(FindOwnCgroups(mounts, membership)), want) << claim;
  }
}

class V2Test : public testing::Test {
 protected:
  CgroupFolders Claim(const std::string& controllers,
                      const std::string& members) {
    own_.Write("cgroup.type", "domain\n");
    own_.Write("cgroup.controllers", controllers);
    own_.Write("cgroup.procs", members);
    const CgroupFolder folder = {own_.path(), true};
    return ClaimCgroups(
        {{"cpuset", folder}, {"memory", folder}, {"pids", folder}}, "mine",
        gaps_);
  }
  std::string Read(const Path& file) const {
    return ReadFile(own_.path() / file).value_or("absent");
  }

  const std::string self_ = absl::StrCat(getpid(), "\n");
  TempFolder own_;
  std::vector<std::string> gaps_;
};

TEST_F(V2Test, TheAgentMovesToALeafAndLimitsASibling) {
  ASSERT_OK(MakeFolders(own_.path() / "mine-old"));
  ASSERT_OK(MakeFolders(own_.path() / "theirs"));
  Cgroup cgroup(Claim("cpuset io memory pids\n", self_), "mine-new");
  EXPECT_THAT(gaps_, IsEmpty());
  EXPECT_EQ(Read("agent/cgroup.procs"), self_);
  EXPECT_FALSE(std::filesystem::exists(own_.path() / "mine-old"));
  EXPECT_TRUE(std::filesystem::exists(own_.path() / "theirs"));

  ASSERT_OK(cgroup.Apply({{0, 1, 2, 8}, {1}, 1 << 30, 10}));
  EXPECT_EQ(Read("mine-new/cpuset.cpus"), "0-2,8");
  EXPECT_EQ(Read("mine-new/cpuset.mems"), "1");
  EXPECT_EQ(Read("mine-new/memory.max"), "1073741824");
  EXPECT_EQ(Read("mine-new/memory.swap.max"), "0");
  EXPECT_EQ(Read("mine-new/pids.max"), "11");
  EXPECT_THAT(cgroup.JoinFiles(),
              ElementsAre(own_.path() / "mine-new/cgroup.procs"));
  own_.Write("mine-new/memory.events", "max 9\noom 3\noom_kill 2\n");
  EXPECT_EQ(cgroup.ReadCounts().memory_kills, 2);
}

TEST_F(V2Test, AControllerThatIsNotDelegatedIsAGap) {
  EXPECT_EQ(Claim("memory pids\n", self_).size(), 2);
  EXPECT_THAT(gaps_, ElementsAre(HasSubstr("cpuset: not delegated")));
}

TEST_F(V2Test, ACgroupThatHoldsOthersIsLeftAlone) {
  EXPECT_THAT(Claim("cpuset memory pids\n", "1\n" + self_), IsEmpty());
  EXPECT_THAT(gaps_, ElementsAre(HasSubstr("shares its cgroup")));
  EXPECT_EQ(Read("agent/cgroup.procs"), "absent");
}

}  // namespace
}  // namespace samerig::isolation
