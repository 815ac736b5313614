#include <absl/strings/str_cat.h>

#include "common/base/clock.h"
#include "common/base/digest.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/query.h"
#include "tests/unit/coordinator/service/store/fixture.h"

namespace samerig::store {
namespace {

Writes LogOf(uint64_t batch) {
  const auto event = [&](const char* text) {
    return state::EventRecord{batch, batch, 1, Proto<v1::AttemptEvent>(text)};
  };
  return {.changes = {.events = {event("sequence: 1 log { data: 'out' }"),
                                 event("sequence: 2 block { seconds: 1 }")}}};
}

// All that a user can read of batch 1.
std::string Contents(Store& store) {
  LogCursor cursor;
  const auto logs =
      store.ReadLogs(Proto<v1::ReadLogsRequest>("batch: 1"), cursor, 99);
  return absl::StrCat(
      store.ReadReport(1, true).value().DebugString(), logs.value()[0].data(),
      history::ReadHistory(store.database(), {}).value().DebugString(),
      history::ListBuilds(store.database(), {}).value().DebugString(),
      store.ReadSetting("authority").value());
}

TEST_P(StoreTest, EqualBuildsAreKeptUntilEachIsUnpinned) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const std::string tree = PutTree(*blobs, "release");
  const std::pair<std::string, std::string> saved[] = {
      {"a", "v1"}, {"b", "v1"}, {"b", "v2"}};
  for (const auto& [project, name] : saved) {
    ASSERT_OK(
        history::SaveBuild(database(),
                           Proto<v1::SaveBuildRequest>(absl::StrCat(
                               "project: '", project, "' name: '", name,
                               "' builds { pinned: true tree: '", tree, "' }")),
                           1));
  }
  std::vector<uint64_t> dropped;
  for (const auto& [project, name] : saved) {
    ASSERT_OK(history::PinBuild(
        database(), Proto<v1::PinBuildRequest>(absl::StrCat(
                        "project: '", project, "' ref: '", name, "'"))));
    dropped.push_back(
        CollectGarbage(*store_, *blobs, {}, ReadClock().unix_ms + kDayMs, false)
            ->builds());
  }
  EXPECT_THAT(dropped, testing::ElementsAre(0, 0, 1));
}

TEST_P(StoreTest, GcDropsOldBuildsAndLogsAndNoMeasurement) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const int64_t now_ms = ReadClock().unix_ms + kDayMs;
  const std::string old = PutTree(*blobs, "old");
  const std::string pinned = PutTree(*blobs, "pinned");
  const std::string waiting = PutTree(*blobs, "waiting");
  const std::string recent = PutTree(*blobs, "recent");
  PutTree(*blobs, "never submitted");
  ASSERT_OK(Commit(LogOf(Measure({.commit = "aaaa", .tree = old}))));
  Measure({.commit = "bbbb", .tree = pinned});
  ASSERT_OK(Commit(Submission({.tree = waiting})));
  ASSERT_OK(Commit(LogOf(3)));
  ASSERT_OK(Commit(LogOf(Measure({.tree = recent, .time_ms = now_ms}))));
  ASSERT_OK(history::PinBuild(
      database(), Proto<v1::PinBuildRequest>("ref: 'bbbb' pinned: true")));

  for (const bool dry_run : {true, false}) {
    ASSERT_OK_AND_ASSIGN(const auto dropped,
                         CollectGarbage(*store_, *blobs, {}, now_ms, dry_run));
    EXPECT_EQ(dropped.builds(), 1);
    EXPECT_EQ(dropped.blobs(), 4);
    EXPECT_EQ(dropped.logs(), 1);
  }
  EXPECT_EQ(CollectGarbage(*store_, *blobs, {}, now_ms, false)->bytes(), 0);
  EXPECT_FALSE(blobs->CheckTree(old).ok());
  for (const auto& kept : {pinned, waiting, recent}) {
    EXPECT_OK(blobs->CheckTree(kept));
  }
  EXPECT_THAT(history::FindBuild(database(),
                                 Proto<v1::FindBuildRequest>("ref: 'aaaa'")),
              FailsWith("`gc` has dropped the build"));
  LogCursor cursor;
  EXPECT_THAT(
      store_->ReadLogs(Proto<v1::ReadLogsRequest>("batch: 1"), cursor, 99),
      FailsWith("`gc` has dropped the logs of b1"));
  EXPECT_EQ(store_->ReadReport(1, true)->jobs(0).blocks_size(), 1);
  EXPECT_EQ(history::ReadHistory(database(), {})->series(0).points_size(), 3);
}

TEST_P(StoreTest, GcSparesWhatASubmitIsAboutToUse) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const std::string tree = PutTree(*blobs, "wanted");
  PutTree(*blobs, "forgotten");
  ASSERT_OK_AND_ASSIGN(const auto digests, blobs->List());
  for (const std::string& digest : digests) {
    std::filesystem::last_write_time(
        blobs->PathOf(digest),
        std::filesystem::file_time_type::clock::now() - std::chrono::hours(2));
  }
  ASSERT_OK(blobs->CheckTree(tree));
  EXPECT_EQ(
      CollectGarbage(*store_, *blobs, {}, ReadClock().unix_ms, false)->blobs(),
      2);
  EXPECT_OK(blobs->CheckTree(tree));
}

TEST_P(StoreTest, ABackupOfALiveLabUnpacksIntoADataFolder) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const std::string tree = PutTree(*blobs, "program");
  folder_.Write("admin.token", "secret", 0600);
  ASSERT_OK(store_->WriteSetting("authority", "key"));
  ASSERT_OK(Commit(LogOf(Measure({.tree = tree}))));
  const std::string before = Contents(*store_);

  std::string tar;
  ASSERT_OK(WriteBackup(*store_, *blobs, folder_.path(),
                        [&](absl::string_view piece) {
                          absl::StrAppend(&tar, piece);
                          Measure({});
                          return absl::OkStatus();
                        }));
  const TempFolder restored;
  ASSERT_OK_AND_ASSIGN(
      const pid_t unpack,
      Spawn({.argv = {"tar", "-xf", restored.Write("lab.tar", tar), "-C",
                      restored.path()}}));
  ASSERT_EQ(AwaitChild(unpack, [] {}).value_or(-1), 0);
  ASSERT_OK_AND_ASSIGN(
      const auto copy,
      OpenAndLead({.location = restored.path() / kDatabaseFile}));
  EXPECT_EQ(Contents(*copy), before);
  EXPECT_OK(
      BlobStore::Open(restored.path() / kBlobFolder).value()->CheckTree(tree));
  for (const char* secret : {"admin.token", kDatabaseFile}) {
    EXPECT_EQ(std::filesystem::status(restored.path() / secret).permissions(),
              std::filesystem::perms{0600});
  }
  EXPECT_THAT(WriteBackup(*store_, *blobs, folder_.path(),
                          [](absl::string_view) {
                            return absl::CancelledError("the client left");
                          }),
              FailsWith("the client left"));
}

TEST_P(PostgresTest, ASqliteLabMovesWhole) {
  const std::string file = folder_.path() / kDatabaseFile;
  const std::string url = server_->NewDatabase();
  EXPECT_THAT(MoveLab(file, url), FailsWith("there is no lab"));
  ASSERT_OK(store_->WriteSetting("authority", "of another lab"));
  const std::string occupied = std::exchange(options_.location, file);
  Reopen();
  ASSERT_OK(store_->WriteSetting("authority", "key"));
  ASSERT_OK(Commit(LogOf(Measure({.tree = Digest("tree")}))));
  ASSERT_OK(Commit(Submission({})));
  const std::string before = Contents(*store_);
  EXPECT_THAT(MoveLab(file, url), FailsWith("stop it first"));
  store_.reset();
  EXPECT_THAT(MoveLab(file, occupied), FailsWith("holds a lab already"));
  ASSERT_OK(MoveLab(file, url));

  options_.location = url;
  Reopen();
  EXPECT_EQ(Contents(*store_), before);
  EXPECT_EQ(store_->LoadSnapshot()->jobs.size(), 1);
}

}  // namespace
}  // namespace samerig::store
