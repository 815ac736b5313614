// Which stored folder is the build of which commit, and which ones `gc` keeps.
// history.proto gives the meaning of each request.
#pragma once

#include <absl/status/statusor.h>

#include <set>
#include <span>
#include <string>
#include <vector>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/batch.pb.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// Gathers the folders that a new batch reads.
class BatchSources {
 public:
  // `batch` must include its spec, and outlive this object.
  explicit BatchSources(const v1::Batch& batch) : batch_(&batch) {}

  void Add(const v1::JobSpec& job);
  // Call it in the transaction that stores the batch. It is safe to repeat.
  void Write(sql::Transaction& transaction) const;

  // The first job of each target.
  const std::vector<v1::JobSpec>& first_jobs() const { return first_jobs_; }

 private:
  // `side` holds one side's build (base or candidate) for each of
  // `first_jobs_`.
  void WriteSide(sql::Transaction& transaction,
                 std::span<const v1::Source> side, bool is_base) const;

  const v1::Batch* batch_;
  std::set<std::string> trees_;
  std::set<std::string> targets_;
  std::vector<v1::JobSpec> first_jobs_;
};

void KeepArtifacts(sql::Transaction& transaction, const v1::Job& job);
// Lets `gc` drop the trees of a batch that has ended, once they are old enough.
void ReleaseTrees(sql::Transaction& transaction, uint64_t batch);

absl::StatusOr<v1::ListBuildsResponse> ListBuilds(
    sql::Database& database, const v1::ListBuildsRequest& request);
absl::StatusOr<v1::FindBuildResponse> FindBuild(
    sql::Database& database, const v1::FindBuildRequest& request);
// The caller has checked that the trees are stored.
absl::StatusOr<v1::SaveBuildResponse> SaveBuild(
    sql::Database& database, const v1::SaveBuildRequest& request,
    int64_t now_ms);
absl::StatusOr<v1::PinBuildResponse> PinBuild(
    sql::Database& database, const v1::PinBuildRequest& request);

}  // namespace samerig::history
