#include "coordinator/service/store/clear_secrets.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "common/base/log.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/compression.h"
#include "common/secrets/job_secrets.h"
#include "common/secrets/results.h"
#include "coordinator/service/store/redacted_tree.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::store {
namespace {

using secrets::Redactor;
using sql::Bytes;
using sql::Row;
using sql::Transaction;

bool HasSecret(const v1::JobSpec& job) {
  return absl::c_any_of(secrets::EnvsOf(job), [](const secrets::Env* env) {
    return absl::c_any_of(*env, [](const auto& variable) {
      return IsSecret(variable.first, variable.second) &&
             !variable.second.empty();
    });
  });
}

// A secret may span rows, so each attempt's log is redacted as one stream. No
// row is deleted, because readers rely on the sequence numbers.
void RedactLogs(Transaction& transaction, const Redactor& redactor,
                uint64_t job) {
  std::map<int64_t, std::vector<int64_t>> attempts;
  transaction.Each(
      "SELECT attempt, id FROM logs WHERE job = $1 ORDER BY attempt, sequence",
      {job},
      [&](Row row) { attempts[row[0].integer].push_back(row[1].integer); });
  for (const auto& [attempt, rows] : attempts) {
    Redactor::Stream stream(redactor);
    for (const int64_t id : rows) {
      std::string before;
      transaction.Each("SELECT data FROM logs WHERE id = $1", {id},
                       [&](Row row) { before = row[0].text(); });
      std::string after(stream.Add(before));
      if (id == rows.back()) absl::StrAppend(&after, stream.Finish());
      if (after == before) continue;
      transaction.Run("UPDATE logs SET data = $2 WHERE id = $1",
                      {id, Bytes(after)});
    }
  }
}

absl::Status RedactBlocks(Transaction& transaction, const Redactor& redactor,
                          uint64_t job) {
  std::map<std::pair<int64_t, int64_t>, std::string> changed;
  files::Decompressor decompressor;
  absl::Status status;
  transaction.Each(
      "SELECT attempt, sequence, zstd_block FROM blocks WHERE job = $1", {job},
      [&](Row row) {
        std::string before;
        status.Update(
            decompressor.Add(row[2].bytes, [&](absl::string_view piece) {
              absl::StrAppend(&before, piece);
              return absl::OkStatus();
            }));
        v1::Block block;
        transaction.Merge(Bytes(before), block);
        secrets::RedactBlock(redactor, block);
        if (std::string after = block.SerializeAsString(); after != before)
          changed[{row[0].integer, row[1].integer}] = std::move(after);
      });
  RETURN_IF_ERROR(Annotate(status, absl::StrCat("a block of job ", job)));
  for (const auto& [place, block] : changed) {
    transaction.Run(
        "UPDATE blocks SET zstd_block = $4 "
        "WHERE job = $1 AND attempt = $2 AND sequence = $3",
        {job, place.first, place.second,
         Bytes(files::Compressor().Add(block, true))});
  }
  return absl::OkStatus();
}

// Stores a redacted copy of the artifacts. The old files are left for `gc`,
// since a build may share them.
absl::Status RedactArtifacts(Transaction& transaction, BlobStore& blobs,
                             const Redactor& redactor,
                             v1::AttemptOutcome& outcome) {
  const std::string old = outcome.artifacts();
  if (old.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> tree = RedactTree(blobs, redactor, old);
  // The artifacts have been dropped, or are damaged, so nobody can read them.
  if (absl::IsNotFound(tree.status()) || absl::IsDataLoss(tree.status()))
    return absl::OkStatus();
  RETURN_IF_ERROR(tree.status());
  if (*tree == old) return absl::OkStatus();
  outcome.set_artifacts(*tree);
  transaction.Run(
      "INSERT INTO trees (digest, artifacts, used_ms, pinned) "
      "SELECT $2, 1, used_ms, 0 FROM trees WHERE digest = $1 "
      "ON CONFLICT DO NOTHING",
      {old, *tree});
  transaction.Run("DELETE FROM trees WHERE digest = $1 AND artifacts = 1",
                  {old});
  return absl::OkStatus();
}

// Deletes the durations whose keys hold a secret. They only help to estimate a
// wait, and are learnt again.
void ForgetDurations(Transaction& transaction, const Redactor& redactor) {
  std::vector<int64_t> ids;
  transaction.Each("SELECT id, name FROM durations", {}, [&](Row row) {
    if (redactor.RedactExcerpt(row[1].bytes) != row[1].bytes)
      ids.push_back(row[0].integer);
  });
  for (const int64_t id : ids)
    transaction.Run("DELETE FROM durations WHERE id = $1", {id});
}

// Adds the job's secrets to `values`.
absl::Status SealJob(Transaction& transaction, BlobStore& blobs,
                     const secrets::Vault& vault, uint64_t id,
                     std::set<std::string>& values) {
  v1::Job job;
  v1::JobSpec spec;
  v1::AttemptOutcome outcome;
  transaction.Each("SELECT state, spec, outcome FROM jobs WHERE id = $1", {id},
                   [&](Row row) {
                     transaction.Merge(row[0], job);
                     transaction.Merge(row[1], spec);
                     transaction.Merge(row[2], outcome);
                   });
  const std::string name = spec.name();
  secrets::RedactCommandsName(spec);
  for (const auto& [value, variable] : secrets::RemovableSecretsOf(spec))
    values.insert(value);
  const Redactor redactor = secrets::RedactorOf(spec);
  if (spec.name() != name) ForgetDurations(transaction, redactor);
  if (!redactor.empty()) {
    RedactLogs(transaction, redactor, id);
    RETURN_IF_ERROR(RedactBlocks(transaction, redactor, id));
    RETURN_IF_ERROR(RedactArtifacts(transaction, blobs, redactor, outcome));
    secrets::RedactOutcome(redactor, outcome);
    for (std::string& why : *job.mutable_retries())
      why = ValidUtf8(redactor.RedactMessage(why));
  }
  vault.Seal(spec);
  transaction.Run(
      "UPDATE jobs SET name = $2, state = $3, spec = $4, outcome = $5 "
      "WHERE id = $1",
      {id, spec.name(), Bytes(job.SerializeAsString()),
       Bytes(spec.SerializeAsString()), Bytes(outcome.SerializeAsString())});
  return absl::OkStatus();
}

absl::Status SealBatch(Transaction& transaction, BlobStore& blobs,
                       const secrets::Vault& vault, uint64_t batch,
                       const std::vector<uint64_t>& jobs) {
  std::set<std::string> values;
  for (const uint64_t job : jobs)
    RETURN_IF_ERROR(SealJob(transaction, blobs, vault, job, values));
  v1::BatchSpec spec;
  transaction.Each("SELECT spec FROM batch_specs WHERE id = $1", {batch},
                   [&](Row row) { transaction.Merge(row[0], spec); });
  secrets::RedactBatch(Redactor(std::vector(values.begin(), values.end())),
                       spec);
  transaction.Run("UPDATE batch_specs SET spec = $2 WHERE id = $1",
                  {batch, Bytes(spec.SerializeAsString())});
  return absl::OkStatus();
}

// Returns the ids of the jobs that have a secret, by batch. PostgreSQL sends a
// result whole, so the jobs are read in parts.
std::map<uint64_t, std::vector<uint64_t>> JobsWithSecrets(
    Transaction& transaction) {
  std::map<uint64_t, std::vector<uint64_t>> jobs;
  for (int64_t last = 0, before = -1; last != before;) {
    before = last;
    transaction.Each(
        "SELECT id, batch, spec FROM jobs WHERE id > $1 ORDER BY id LIMIT 500",
        {before}, [&](Row row) {
          last = row[0].integer;
          v1::JobSpec spec;
          transaction.Merge(row[2], spec);
          if (HasSecret(spec)) jobs[row[1].integer].push_back(last);
        });
  }
  return jobs;
}

}  // namespace

absl::StatusOr<bool> SealClearSecrets(sql::Database& database, BlobStore& blobs,
                                      const secrets::Vault& vault) {
  std::map<uint64_t, std::vector<uint64_t>> batches;
  RETURN_IF_ERROR(database.Read([&](Transaction& transaction) {
    batches = JobsWithSecrets(transaction);
    return absl::OkStatus();
  }));
  if (batches.empty()) return false;
  LogInfo("encrypting the secrets that are stored in the clear");
  for (const auto& batch : batches) {
    RETURN_IF_ERROR(database.Write([&](Transaction& transaction) {
      return SealBatch(transaction, blobs, vault, batch.first, batch.second);
    }));
  }
  return true;
}

}  // namespace samerig::store
