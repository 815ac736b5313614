// The lab's durable state, in SQLite or PostgreSQL.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "coordinator/service/sql/database.h"
#include "coordinator/service/state/records.h"
#include "samerig/v1/batch.pb.h"
#include "samerig/v1/history.pb.h"
#include "samerig/v1/lab.pb.h"

namespace samerig::store {

// Where a data folder keeps its SQLite database and its BlobStore.
inline constexpr char kDatabaseFile[] = "lab.db";
inline constexpr char kBlobFolder[] = "blobs";

struct TokenRecord {
  v1::TokenInfo info;
  // The store keeps these bytes as they are.
  std::string secret_hash;
};

// One transaction.
struct Writes {
  state::Changes changes;
  // Names of tokens to remove, which is done before `tokens` are written.
  std::vector<std::string> removed_tokens;
  // Each replaces the one with the same name.
  std::vector<TokenRecord> tokens;
  std::vector<v1::AuditEntry> audit;
  // For the outbox.
  std::vector<v1::LabEvent> events;
};

// How far a reader of logs has come. Only the Store looks inside.
struct LogCursor {
  struct Piece {
    int64_t id = 0;
    v1::ReadLogsResponse header;
  };
  int64_t listed = 0;
  std::deque<Piece> pending;
};

// Returns the batch with its spec. NotFound: no such batch.
absl::StatusOr<v1::Batch> FindBatch(sql::Transaction& transaction, uint64_t id);
// Returns the job with its spec and outcome, or an empty one if there is none.
v1::Job FindJob(sql::Transaction& transaction, uint64_t id);
// Replaces the state of a batch that is stored already.
void ReplaceBatch(sql::Transaction& transaction, v1::Batch batch);

// Thread-safe, and every call may wait for the disk. Reads use connections of
// their own, see only what is committed, and never delay a commit.
//
// Any call may give Unavailable, once it has tried for some seconds to reach a
// PostgreSQL server that went away.
class Store {
 public:
  // Changes nothing. FailedPrecondition: a newer version wrote this store.
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const sql::DatabaseOptions& options);

  // Call it before anything else, until it gives true: false means that another
  // coordinator leads, and a standby asks again twice a second.
  absl::StatusOr<bool> TryLead() { return database_->TryLead(); }
  // A PostgreSQL leader calls this every fifth of its lease, or loses the lead.
  // Errors are those of Commit. With SQLite it does nothing.
  absl::Status KeepLead() { return database_->KeepLead(); }

  // Settings are values that every coordinator of a lab shares, such as its
  // certificate authority. A standby may read them before it leads. NotFound:
  // the setting was never written.
  absl::StatusOr<std::string> ReadSetting(const std::string& name);
  absl::Status WriteSetting(const std::string& name, const std::string& value);

  absl::StatusOr<state::Snapshot> LoadSnapshot();
  // Sorted by name.
  absl::StatusOr<std::vector<TokenRecord>> LoadTokens();

  // OK means that all of it is on disk, with what `also` then wrote in the same
  // transaction.
  // Repeating the latest commit, as it was or with more appended, is safe.
  //
  // Unavailable: it may or may not have landed. Commit it again.
  // ResourceExhausted: the disk is full and nothing landed. Commit it again.
  // Aborted: another coordinator has taken over. Stop serving.
  absl::Status Commit(
      const Writes& writes, absl::FunctionRef<void(sql::Transaction&)> also =
                                [](sql::Transaction&) {});

  // Returns the batch with its spec. NotFound: no such batch.
  absl::StatusOr<v1::Batch> ReadBatch(uint64_t batch);
  absl::StatusOr<std::vector<v1::Batch>> ListBatches(
      const v1::ListBatchesRequest& request);

  // The batch and all its jobs, as of one moment.
  absl::StatusOr<v1::Report> ReadReport(uint64_t batch, bool with_blocks);
  // A report in parts: the jobs with an id above `after_job`, by rising id,
  // until they pass `max_bytes`. None means that there are no more.
  // `benchmark` is as in GetReportRequest.
  absl::StatusOr<std::vector<v1::Job>> ReadJobs(
      uint64_t batch, bool with_blocks, uint64_t after_job, size_t max_bytes,
      const std::string& benchmark = "");

  // The next pieces of log, job by job, until they pass `max_bytes`. None means
  // that there are no more for now: to follow, call again with the same cursor
  // when the batch has changed. NotFound: no such batch or benchmark, or `gc`
  // has dropped the logs.
  absl::StatusOr<std::vector<v1::ReadLogsResponse>> ReadLogs(
      const v1::ReadLogsRequest& request, LogCursor& cursor, size_t max_bytes);

  // The latest `limit` entries, oldest first.
  absl::StatusOr<std::vector<v1::AuditEntry>> ReadAudit(uint32_t limit);

  // For history, the outbox, backups and `gc`.
  sql::Database& database() { return *database_; }

 private:
  explicit Store(std::unique_ptr<sql::Database> database)
      : database_(std::move(database)) {}

  const std::unique_ptr<sql::Database> database_;
};

}  // namespace samerig::store
