// Opening a store, and what a coordinator loads from it.

#include "coordinator/service/store/store.h"

#include <algorithm>

#include "common/base/status.h"
#include "coordinator/service/state/recent_map.h"

namespace samerig::store {
namespace {

using sql::Row;
using sql::Transaction;

void LoadOpenJobs(Transaction& transaction, uint64_t batch,
                  std::vector<state::OpenJob>& jobs) {
  const size_t first = jobs.size();
  transaction.Each(
      "SELECT id, state, bookkeeping, spec FROM jobs WHERE batch = $1 AND "
      "ended = 0",
      {batch}, [&](Row row) {
        state::OpenJob& open = jobs.emplace_back();
        open.job.set_id(row[0].integer);
        open.job.set_batch(batch);
        open.job.set_state(v1::JOB_STATE_WAITING);
        transaction.Merge(row[1], open.job);
        open.bookkeeping = row[2].text();
        open.spec = row[3].text();
      });
  for (state::OpenJob& open : std::span(jobs).subspan(first)) {
    if (open.job.attempt() == 0) continue;
    open.last_event =
        transaction
            .Integer(
                "SELECT sequence FROM blocks WHERE job = $1 AND attempt = $2 "
                "UNION ALL "
                "SELECT sequence FROM logs WHERE job = $1 AND attempt = $2 "
                "ORDER BY 1 DESC LIMIT 1",
                {open.job.id(), open.job.attempt()})
            .value_or(0);
  }
}

void LoadWork(Transaction& transaction, state::Snapshot& snapshot) {
  snapshot.next_batch = transaction.NextId("batches");
  snapshot.next_job = transaction.NextId("jobs");
  transaction.Each(
      "SELECT state, spec, bookkeeping FROM batches JOIN batch_specs USING "
      "(id) "
      "WHERE outcome = $1 ORDER BY id",
      {int{v1::OUTCOME_RUNNING}}, [&](Row row) {
        state::BatchRecord& record = snapshot.batches.emplace_back();
        transaction.Merge(row[0], record.batch);
        transaction.Merge(row[1], *record.batch.mutable_spec());
        record.bookkeeping = row[2].text();
      });
  for (const state::BatchRecord& record : snapshot.batches) {
    LoadOpenJobs(transaction, record.batch.id(), snapshot.jobs);
  }
  const auto by_id = [](const state::OpenJob& a, const state::OpenJob& b) {
    return a.job.id() < b.job.id();
  };
  std::sort(snapshot.jobs.begin(), snapshot.jobs.end(), by_id);
  transaction.Each(
      "SELECT owner, submit_key, id, project, work_digest, ended_ms "
      "FROM batch_specs JOIN batches USING (id) "
      "WHERE LENGTH(submit_key) > 0 AND outcome <> $1 "
      "ORDER BY ended_ms DESC, id DESC LIMIT $2",
      {int{v1::OUTCOME_RUNNING}, state::kKeysKept.count}, [&](Row row) {
        snapshot.keys.push_back({row[0].text(), row[1].text(),
                                 static_cast<uint64_t>(row[2].integer),
                                 row[3].text(), row[4].text(), row[5].integer});
      });
  std::ranges::reverse(snapshot.keys);
}

void LoadLab(Transaction& transaction, state::Snapshot& snapshot) {
  transaction.Each(
      "SELECT machine FROM machines ORDER BY name", {}, [&](Row row) {
        transaction.Merge(row[0], snapshot.machines.emplace_back());
      });
  transaction.Each(
      "SELECT name, seconds, time_ms FROM owners", {}, [&](Row row) {
        snapshot.usage.push_back({row[0].text(), row[1].real, row[2].integer});
      });
  transaction.Each(
      "SELECT name, seconds, time_ms FROM durations "
      "ORDER BY time_ms DESC LIMIT $1",
      {state::kDurationsKept.count}, [&](Row row) {
        snapshot.durations.push_back(
            {row[0].text(), row[1].real, row[2].integer});
      });
  std::ranges::reverse(snapshot.durations);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    const sql::DatabaseOptions& options) {
  ASSIGN_OR_RETURN(auto database, sql::Database::Open(options));
  return std::unique_ptr<Store>(new Store(std::move(database)));
}

absl::StatusOr<std::string> Store::ReadSetting(const std::string& name) {
  return database_->Get(
      [&](Transaction& transaction) -> absl::StatusOr<std::string> {
        ASSIGN_OR_RETURN(const bool exists,
                         transaction.connection().HasTable("settings"));
        absl::StatusOr<std::string> value =
            absl::NotFoundError(database_->name() + " has no setting " + name);
        if (!exists) return value;
        transaction.Each("SELECT value FROM settings WHERE name = $1", {name},
                         [&](Row row) { value = row[0].text(); });
        return value;
      });
}

absl::Status Store::WriteSetting(const std::string& name,
                                 const std::string& value) {
  return database_->Write([&](Transaction& transaction) {
    transaction.Run(
        "INSERT INTO settings (name, value) VALUES ($1, $2) "
        "ON CONFLICT (name) DO UPDATE SET value = $2",
        {name, sql::Bytes(value)});
    return absl::OkStatus();
  });
}

absl::StatusOr<state::Snapshot> Store::LoadSnapshot() {
  return database_->Get([](Transaction& transaction) {
    state::Snapshot snapshot;
    LoadWork(transaction, snapshot);
    LoadLab(transaction, snapshot);
    return absl::StatusOr<state::Snapshot>(std::move(snapshot));
  });
}

absl::StatusOr<std::vector<TokenRecord>> Store::LoadTokens() {
  return database_->Get([](Transaction& transaction) {
    std::vector<TokenRecord> tokens;
    transaction.Each("SELECT info, secret_hash FROM tokens ORDER BY name", {},
                     [&](Row row) {
                       transaction.Merge(row[0], tokens.emplace_back().info);
                       tokens.back().secret_hash = row[1].text();
                     });
    return absl::StatusOr<std::vector<TokenRecord>>(std::move(tokens));
  });
}

absl::StatusOr<std::vector<v1::AuditEntry>> Store::ReadAudit(uint32_t limit) {
  return database_->Get([&](Transaction& transaction) {
    std::vector<v1::AuditEntry> entries;
    transaction.Each(
        "SELECT entry FROM audit ORDER BY id DESC LIMIT $1", {limit},
        [&](Row row) { transaction.Merge(row[0], entries.emplace_back()); });
    std::reverse(entries.begin(), entries.end());
    return absl::StatusOr<std::vector<v1::AuditEntry>>(std::move(entries));
  });
}

}  // namespace samerig::store
