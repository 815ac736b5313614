#include "coordinator/service/server/lent_baselines.h"

#include <absl/strings/str_cat.h>

#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::server {
namespace {

class LentBaselinesTest : public testing::Test {
 protected:
  // To the attempt of a new job, which only that machine is free to take.
  void Lend(const std::string& machine, const std::string& tree) {
    rig_.Submit(state::JobsNamed(tree));
    ASSERT_EQ(rig_.Running(machine), tree);
    v1::GetBaselinesResponse baselines;
    baselines.add_builds()->set_tree(tree);
    lent_baselines_.Lend(rig_.lab(), machine, rig_.agents[machine].held[0].id(),
                         baselines);
  }
  bool MayRead(const std::string& machine, const std::string& tree) {
    return lent_baselines_.MayRead(rig_.lab(), machine, tree);
  }

  state::LabRig rig_;
  LentBaselines lent_baselines_;
};

TEST_F(LentBaselinesTest, ABaselineIsLentToOneMachineUntilItsAttemptEnds) {
  rig_.Join("m1");
  for (const char* tree : {"first", "second", "third"}) {
    Lend("m1", tree);
    EXPECT_TRUE(MayRead("m1", tree));
    EXPECT_FALSE(MayRead("m1", "other"));
    EXPECT_FALSE(MayRead("m2", tree));
    rig_.Finish("m1");
    EXPECT_FALSE(MayRead("m1", tree));
    EXPECT_EQ(lent_baselines_.size(), 1);
  }
}

TEST_F(LentBaselinesTest, MachinesThatComeAndGoAreForgotten) {
  rig_.Join("steady");
  Lend("steady", "kept");
  for (int i = 0; i < 30; ++i) {
    const std::string machine = absl::StrCat("node", i);
    rig_.Join(machine);
    Lend(machine, "brief");
    rig_.Finish(machine);
    rig_.Kill(machine);
    EXPECT_LE(lent_baselines_.size(), 4);
  }
  EXPECT_TRUE(MayRead("steady", "kept"));
}

}  // namespace
}  // namespace samerig::server
