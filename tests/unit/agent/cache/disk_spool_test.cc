#include "agent/cache/disk_spool.h"

#include "tests/support/testing.h"

namespace samerig::cache {
namespace {

TEST(DiskSpoolTest, NothingOfAForgottenAttemptComesBack) {
  const TempFolder folder;
  const auto old_id = Proto<v1::AttemptId>("job: 1 attempt: 1 seed: 7");
  const auto new_id = Proto<v1::AttemptId>("job: 2 attempt: 1 seed: 8");
  const auto event = Proto<v1::AttemptEvent>("sequence: 1 log {data: 'old'}");
  DiskSpool spool(folder.path());
  ASSERT_OK(spool.Recover());
  ASSERT_OK(spool.Begin(old_id));
  ASSERT_OK(spool.Append(old_id, event));
  spool.Forget(old_id);
  ASSERT_OK(spool.Begin(new_id));

  ASSERT_OK_AND_ASSIGN(auto found, DiskSpool(folder.path()).Recover());
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].id.job(), 2);
  EXPECT_TRUE(found[0].events.empty());

  spool.Forget(new_id);
  ASSERT_OK_AND_ASSIGN(found, DiskSpool(folder.path()).Recover());
  EXPECT_TRUE(found.empty());
}

}  // namespace
}  // namespace samerig::cache
