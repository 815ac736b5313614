#include <absl/strings/str_cat.h>

#include "common/base/log.h"
#include "common/base/status.h"
#include "coordinator/service/state/recent_map.h"
#include "coordinator/service/store/upkeep.h"

namespace samerig::store {
namespace {

using sql::Row;
using sql::Transaction;

constexpr char kExpiredTrees[] =
    "FROM trees WHERE pinned = 0 "
    "AND used_ms <= CASE WHEN artifacts = 0 THEN $1 ELSE $2 END "
    "AND digest NOT IN (SELECT tree FROM trees_in_use) "
    "AND digest NOT IN (SELECT tree FROM held_trees WHERE until_ms > $3)";

// An owner's recorded device time has decayed to nothing long before this.
constexpr absl::Duration kUsageKept = absl::Hours(30 * 24);

struct Cutoffs {
  int64_t builds_ms = 0;
  int64_t logs_ms = 0;
  int64_t now_ms = 0;
};

int64_t Before(int64_t now_ms, absl::Duration age) {
  return now_ms - std::min(now_ms, absl::ToInt64Milliseconds(age));
}

// Uses one transaction per batch, so that the lab's commits can run in between.
absl::Status DropLogs(sql::Database& database, int64_t cutoff_ms, bool dry_run,
                      v1::CollectGarbageResponse& response) {
  struct Old {
    int64_t batch, jobs, bytes;
  };
  std::vector<Old> batches;
  RETURN_IF_ERROR(database.Read([&](Transaction& transaction) {
    batches.clear();
    transaction.Each(
        "SELECT batches.id, COUNT(DISTINCT job), SUM(LENGTH(data)) "
        "FROM batches JOIN logs ON batch = batches.id "
        "WHERE outcome <> $1 AND logs_dropped = 0 AND ended_ms <= $2 "
        "GROUP BY batches.id",
        {int{v1::OUTCOME_RUNNING}, cutoff_ms}, [&](Row row) {
          batches.push_back({row[0].integer, row[1].integer, row[2].integer});
        });
    return absl::OkStatus();
  }));
  for (const Old& old : batches) {
    response.set_logs(response.logs() + old.jobs);
    response.set_bytes(response.bytes() + old.bytes);
    if (dry_run) continue;
    RETURN_IF_ERROR(database.Write([&](Transaction& transaction) {
      transaction.Run("DELETE FROM logs WHERE batch = $1", {old.batch});
      transaction.Run("UPDATE batches SET logs_dropped = 1 WHERE id = $1",
                      {old.batch});
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

// Drops old rows that are neither results nor history.
absl::Status DropBookkeeping(sql::Database& database, int64_t now_ms) {
  return database.Write([&](Transaction& transaction) {
    transaction.Run(
        "UPDATE batch_specs SET submit_key = $1 WHERE id IN ("
        "SELECT id FROM batch_specs JOIN batches USING (id) "
        "WHERE LENGTH(submit_key) > 0 AND outcome <> $2 AND ended_ms <= $3)",
        {sql::Bytes(""), int{v1::OUTCOME_RUNNING},
         Before(now_ms, state::kKeysKept.age)});
    transaction.Run(
        "DELETE FROM durations WHERE time_ms <= $1 OR time_ms < ("
        "SELECT time_ms FROM durations ORDER BY time_ms DESC LIMIT 1 OFFSET "
        "$2)",
        {Before(now_ms, state::kDurationsKept.age),
         state::kDurationsKept.count - 1});
    transaction.Run("DELETE FROM owners WHERE time_ms <= $1",
                    {Before(now_ms, kUsageKept)});
    transaction.Run("DELETE FROM held_trees WHERE until_ms <= $1", {now_ms});
    // The newest event stays, since the next one's position follows from it.
    transaction.Run(
        "DELETE FROM outbox WHERE time_ms <= $1 "
        "AND id < (SELECT MAX(id) FROM outbox)",
        {Before(now_ms, kEventsKept)});
    transaction.Run(
        "DELETE FROM audit WHERE denied = 1 AND id <= (SELECT id FROM audit "
        "WHERE denied = 1 ORDER BY id DESC LIMIT 1 OFFSET $1)",
        {kDenialsKept});
    return absl::OkStatus();
  });
}

// Returns the trees that stay.
absl::StatusOr<absl::flat_hash_set<std::string>> DropTrees(
    sql::Database& database, const Cutoffs& cutoffs, bool dry_run,
    v1::CollectGarbageResponse& response) {
  absl::flat_hash_set<std::string> kept;
  RETURN_IF_ERROR(database.Write([&](Transaction& transaction) {
    kept.clear();
    transaction.Each("SELECT digest FROM trees", {},
                     [&](Row row) { kept.insert(row[0].text()); });
    const size_t all = kept.size();
    transaction.Each(
        dry_run ? absl::StrCat("SELECT digest ", kExpiredTrees)
                : absl::StrCat("DELETE ", kExpiredTrees, " RETURNING digest"),
        {cutoffs.builds_ms, cutoffs.logs_ms, cutoffs.now_ms},
        [&](Row row) { kept.erase(row[0].bytes); });
    response.set_builds(all - kept.size());
    return absl::OkStatus();
  }));
  return kept;
}

absl::StatusOr<absl::flat_hash_set<std::string>> BlobsOf(
    BlobStore& blobs, const absl::flat_hash_set<std::string>& trees) {
  absl::flat_hash_set<std::string> digests = trees;
  for (const std::string& digest : trees) {
    const absl::StatusOr<v1::Tree> tree = blobs.ReadTree(digest);
    // If a tree's listing is lost, nothing can use its files, so they may go.
    // Any other failure may be temporary, and must not cost a build its files.
    if (absl::IsNotFound(tree.status()) || absl::IsDataLoss(tree.status()) ||
        absl::IsInvalidArgument(tree.status())) {
      LogWarning("gc: %s", tree.status().message());
      continue;
    }
    RETURN_IF_ERROR(tree.status());
    for (const v1::Tree::Entry& entry : tree->entries()) {
      digests.insert(entry.digest());
    }
  }
  return digests;
}

}  // namespace

// A submit that races with this has marked its blobs as wanted, which Sweep
// respects, and its commit then puts the tree's row back.
absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    Store& store, BlobStore& blobs, const Retention& retention, int64_t now_ms,
    bool dry_run) {
  const Cutoffs cutoffs = {.builds_ms = Before(now_ms, retention.builds),
                           .logs_ms = Before(now_ms, retention.logs),
                           .now_ms = now_ms};
  v1::CollectGarbageResponse response;
  ASSIGN_OR_RETURN(const auto trees,
                   DropTrees(store.database(), cutoffs, dry_run, response));
  ASSIGN_OR_RETURN(const auto keep, BlobsOf(blobs, trees));
  ASSIGN_OR_RETURN(const BlobStore::Swept swept,
                   blobs.Sweep(keep, now_ms, dry_run));
  response.set_blobs(swept.blobs);
  response.set_bytes(swept.bytes);
  RETURN_IF_ERROR(
      DropLogs(store.database(), cutoffs.logs_ms, dry_run, response));
  if (!dry_run) RETURN_IF_ERROR(DropBookkeeping(store.database(), now_ms));
  return response;
}

}  // namespace samerig::store
