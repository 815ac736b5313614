// A store on SQLite or PostgreSQL, and helpers that fill it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/service/store/store.h"
#include "coordinator/service/store/upkeep.h"
#include "tests/support/testing.h"

namespace samerig::store {

inline constexpr int64_t kDayMs = 24 * 3600 * 1000;

// A real server, on a socket in a private folder. It dies with the tests.
class PostgresServer {
 public:
  // Starts it on first use. NotFound: PostgreSQL is not installed.
  static absl::StatusOr<PostgresServer*> Get();
  ~PostgresServer() { Stop(); }

  // The URL of an empty database.
  std::string NewDatabase();
  // Cuts the stores' connections, as a network fault or a failover would.
  void DropConnections();
  // Stop() acts as a crash: the server writes no checkpoint.
  absl::Status Start();
  void Stop();

 private:
  absl::Status Create();
  pid_t Spawn(std::vector<std::string> argv) const;
  std::string Url(const std::string& database) const;
  absl::Status Run(const std::string& statement) const;

  TempFolder folder_;
  pid_t pid_ = 0;
  int databases_ = 0;
};

// Describes a batch of one job, from its submission to its result.
struct NightlyBatch {
  std::string label = "gemm";
  double value = 100;
  std::string unit = "ms";
  std::string metric = "time";
  std::string commit;
  std::string branch = "main";
  std::string target = "cuda";
  std::string model = "H100";
  std::string machine = "rig1";
  std::string driver = "1.0";
  std::string tree;
  v1::Verdict verdict = v1::VERDICT_MEASURED;
  v1::BatchSpec::Purpose purpose = v1::BatchSpec::PURPOSE_UNSPECIFIED;
  // When the batch is submitted. 0 puts batch N on day N after the epoch.
  int64_t time_ms = 0;
  int64_t commit_time_ms = 0;
  std::string project;
  std::string suite = "kernels";
  std::string command;
  bool total_memory = false;
  // If set, the job has `against`, and its result was compared with this tree.
  std::optional<std::string> baseline;
  double base_value = 100;
  v1::Outcome outcome = v1::OUTCOME_PASSED;
};

// The parameter is "SQLite" or "PostgreSQL".
class StoreTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void Reopen();

  // The writes that submit the batch, and those that end its job and itself.
  Writes Submission(const NightlyBatch& night);
  static Writes Ending(const Writes& submission, const NightlyBatch& night);
  // Commits `writes` together with the history that follows from them.
  absl::Status Commit(const Writes& writes);
  // Commits Submission() and then Ending(). Returns the batch's id.
  uint64_t Measure(const NightlyBatch& night);

  sql::Database& database() { return store_->database(); }

  TempFolder folder_;
  PostgresServer* server_ = nullptr;
  sql::DatabaseOptions options_;
  std::unique_ptr<Store> store_;
  uint64_t batches_ = 0;
};

class PostgresTest : public StoreTest {};

absl::StatusOr<std::unique_ptr<Store>> OpenAndLead(
    const sql::DatabaseOptions& options);

v1::Chunk ChunkOf(const std::string& content);
// Stores a folder of one file, and returns its digest.
std::string PutTree(BlobStore& blobs, const std::string& content);

}  // namespace samerig::store
