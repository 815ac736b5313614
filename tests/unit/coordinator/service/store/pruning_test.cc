// No table but those of results and history grows without a bound.
#include <absl/strings/str_cat.h>

#include "common/base/clock.h"
#include "common/base/digest.h"
#include "coordinator/service/history/build_refs.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/forget_builds.h"
#include "coordinator/service/store/events.h"
#include "tests/unit/coordinator/service/store/fixture.h"

namespace samerig::store {
namespace {

int64_t CountRows(sql::Database& database, const std::string& from) {
  int64_t rows = 0;
  EXPECT_OK(database.Read([&](sql::Transaction& transaction) {
    rows = transaction.Integer("SELECT COUNT(*) FROM " + from).value_or(-1);
    return absl::OkStatus();
  }));
  return rows;
}

// Runs `insert`, which may select from the table `numbers` of 1 to `count`.
void InsertMany(sql::Database& database, size_t count, const char* insert) {
  EXPECT_OK(database.Write([&](sql::Transaction& transaction) {
    transaction.Run(
        absl::StrCat("WITH RECURSIVE numbers (n) AS (SELECT 1 "
                     "UNION ALL SELECT n + 1 FROM numbers WHERE n < ",
                     count, ") ", insert));
    return absl::OkStatus();
  }));
}

TEST_P(StoreTest, GcDropsOldKeysDurationsUseAndEvents) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const int64_t now_ms = 1000 * kDayMs;
  for (const int days : {400, 29}) {
    const NightlyBatch night = {.time_ms = now_ms - days * kDayMs};
    const std::string name = absl::StrCat(days, " days old");
    Writes submission = Submission(night);
    submission.changes.new_batches[0].batch.mutable_spec()->set_key(name);
    ASSERT_OK(Commit(submission));
    Writes ending = Ending(submission, night);
    ending.changes.durations = {{name, 1, night.time_ms}};
    ending.changes.usage = {{name, 1, night.time_ms}};
    ending.events.emplace_back().set_time_ms(night.time_ms);
    ASSERT_OK(Commit(ending));
  }
  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, now_ms, /*dry_run=*/true));
  EXPECT_EQ(store_->LoadSnapshot()->keys.size(), 2);

  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, now_ms, /*dry_run=*/false));
  ASSERT_OK_AND_ASSIGN(const auto snapshot, store_->LoadSnapshot());
  using testing::ElementsAre;
  using testing::Field;
  EXPECT_THAT(snapshot.keys,
              ElementsAre(Field(&state::KeyRecord::key, "29 days old")));
  EXPECT_THAT(snapshot.durations,
              ElementsAre(Field(&state::DurationRecord::key, "29 days old")));
  EXPECT_THAT(snapshot.usage,
              ElementsAre(Field(&state::UsageRecord::owner, "29 days old")));
  EXPECT_EQ(store_->ReadBatch(1)->spec().key(), "400 days old");

  // A receiver that was told of the second event must still get the third.
  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, 2 * now_ms, false));
  EXPECT_EQ(CountRows(database(), "outbox"), 1);
  ASSERT_OK(Commit({.events = {Proto<v1::LabEvent>("machine: 'third'")}}));
  EXPECT_OK(database().Read([](sql::Transaction& transaction) {
    EXPECT_EQ(
        EventAfter(transaction, 2).value_or(StoredEvent()).event.machine(),
        "third");
    return absl::OkStatus();
  }));
}

TEST_P(StoreTest, GcKeepsEveryChangeInTheAuditLogButOnlyRecentDenials) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  ASSERT_OK(Commit({.audit = {Proto<v1::AuditEntry>("action: 'Submit'"),
                              Proto<v1::AuditEntry>("denied: true")}}));
  InsertMany(database(), kDenialsKept,
             "INSERT INTO audit (id, digest, entry, denied) "
             "SELECT n + 2, n, entry, 1 FROM numbers, audit WHERE id = 2");
  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, kDayMs, /*dry_run=*/false));
  EXPECT_EQ(CountRows(database(), "audit"), kDenialsKept + 1);
  EXPECT_EQ(CountRows(database(), "audit WHERE id = 2"), 0);
}

TEST_P(StoreTest, ABaselineHoldsOnlyItsLatestBuildAndAnUnusedOneLetsGo) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  std::string baseline;
  for (int night = 0; night < 3; ++night) {
    const std::string tree = PutTree(*blobs, absl::StrCat("night ", night));
    Measure(
        {.value = 100.0 - 20 * night,
         .commit = absl::StrCat("c", night),
         .tree = tree,
         .verdict = night == 0 ? v1::VERDICT_MEASURED : v1::VERDICT_IMPROVED,
         .baseline = std::exchange(baseline, tree),
         .base_value = 120.0 - 20 * night});
    EXPECT_EQ(CountRows(database(), "held_trees"), 1);
  }
  Measure({.commit = "d", .branch = "brief", .tree = PutTree(*blobs, "brief")});
  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, kDayMs, /*dry_run=*/false));
  EXPECT_EQ(CountRows(database(), "held_trees"), 2);
  const int64_t now_ms = ReadClock().unix_ms;
  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, now_ms + 1000 * kDayMs, false));
  EXPECT_EQ(CountRows(database(), "held_trees"), 1);
  EXPECT_OK(blobs->CheckTree(baseline));
}

TEST_P(StoreTest, AForgottenBuildIsAnErrorAndNeverAnotherBuild) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const auto find = [&](const std::string& ref) {
    v1::FindBuildRequest request;
    request.set_ref(ref);
    return history::FindBuild(database(), request);
  };
  const auto measure = [&](const NightlyBatch& night, const std::string& name) {
    Writes submission = Submission(night);
    submission.changes.new_batches[0].batch.mutable_spec()->set_name(name);
    EXPECT_OK(Commit(submission));
    EXPECT_OK(Commit(Ending(submission, night)));
  };
  // Its commit starts like the name of the batch after it.
  measure({.commit = "b102aaaa", .tree = Digest("pinned")}, "nightly");
  batches_ = 101;
  measure({.commit = "cccc", .tree = Digest("second")}, "once");
  measure({.commit = "ffff", .tree = Digest("tip")}, "");
  measure({.commit = "dddd", .branch = "", .tree = Digest("third")}, "nightly");
  ASSERT_OK(history::PinBuild(
      database(), Proto<v1::PinBuildRequest>("ref: 'b102aaaa' pinned: true")));
  InsertMany(database(), history::kDroppedBuildsKept + 50,
             "INSERT INTO builds (id, batch, is_base, tree, target, portable, "
             "commit_id, branch, name, time_ms) SELECT 200 + n, 200 + n, 0, "
             "'gone', '', 1, '', 'pr', '', n FROM numbers");
  ASSERT_OK(CollectGarbage(*store_, *blobs, {}, ReadClock().unix_ms, false));
  ASSERT_OK(history::ForgetBuilds(database()));

  // With the pinned one, and those that `main` and `nightly` mean.
  EXPECT_EQ(CountRows(database(), "builds"), history::kDroppedBuildsKept + 3);
  for (const char* ref : {"main", "nightly", "b102"}) {
    EXPECT_THAT(find(ref), FailsWith("`gc` has dropped the build")) << ref;
  }
  EXPECT_THAT(history::FindBuild(database(),
                                 Proto<v1::FindBuildRequest>(
                                     "ref: 'main' candidate_commit: 'ffff'")),
              FailsWith("`gc` has dropped the build"));
  EXPECT_THAT(find("once"), FailsWith("no stored build is known"));
  EXPECT_EQ(find("b102aaaa").value().build().tree(), Digest("pinned"));
  Measure({.commit = "eeee", .tree = Digest("new")});
  EXPECT_EQ(find("main").value().build().tree(), Digest("new"));
}

TEST_P(StoreTest, AStalledBackupHoldsUpNeitherGcNorTheWriteAheadLog) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  const std::string tree = PutTree(*blobs, "in the backup");
  Measure({.tree = tree});
  const int64_t later_ms = ReadClock().unix_ms + kDayMs;
  const std::string open_snapshots =
      "pg_stat_activity WHERE state = 'idle in transaction' "
      "AND datname = current_database()";
  bool stalled = false;
  ASSERT_OK(
      WriteBackup(*store_, *blobs, folder_.path(), [&](absl::string_view) {
        if (std::exchange(stalled, true)) return absl::OkStatus();
        PutTree(*blobs, "sent since");
        const auto dropped =
            CollectGarbage(*store_, *blobs, {}, later_ms, false);
        EXPECT_EQ(dropped.value().builds(), 1);
        EXPECT_EQ(dropped.value().blobs(), 2);
        EXPECT_OK(blobs->CheckTree(tree));
        if (GetParam() != "SQLite") {
          EXPECT_EQ(CountRows(database(), open_snapshots), 0);
          return absl::OkStatus();
        }
        // Only with no snapshot open can the log be emptied.
        EXPECT_OK(sql::ConnectSqlite(options_.location)
                      .value()
                      ->Script("PRAGMA wal_checkpoint(TRUNCATE)"));
        EXPECT_EQ(std::filesystem::file_size(options_.location + "-wal"), 0);
        return absl::OkStatus();
      }));
  EXPECT_TRUE(stalled);
  EXPECT_EQ(CollectGarbage(*store_, *blobs, {}, later_ms, false)->blobs(), 2);
}

}  // namespace
}  // namespace samerig::store
