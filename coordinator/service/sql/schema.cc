#include "coordinator/service/sql/schema.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <vector>

#include "common/base/install.h"
#include "common/base/status.h"

namespace samerig::sql {
namespace {

// A released migration is never edited: add another. A BLOB holds a samerig.v1
// message unless it is bookkeeping or a hash.
constexpr const char* kMigrations[] = {
    R"sql(
CREATE TABLE lab (version INTEGER NOT NULL, epoch INTEGER NOT NULL);
INSERT INTO lab (version, epoch) VALUES (0, 0);

CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE tokens (
  name TEXT PRIMARY KEY, secret_hash BLOB NOT NULL, info BLOB NOT NULL);
CREATE TABLE audit (
  id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE, entry BLOB NOT NULL);
CREATE TABLE machines (name TEXT PRIMARY KEY, machine BLOB NOT NULL);
CREATE TABLE owners (
  name TEXT PRIMARY KEY, seconds REAL NOT NULL, time_ms INTEGER NOT NULL);
CREATE TABLE durations (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, seconds REAL NOT NULL);

CREATE TABLE batch_specs (
  id INTEGER PRIMARY KEY, owner TEXT NOT NULL, branch TEXT NOT NULL,
  submit_key BLOB NOT NULL, spec BLOB NOT NULL);
CREATE TABLE batches (
  id INTEGER PRIMARY KEY, outcome INTEGER NOT NULL, ended_ms INTEGER NOT NULL,
  logs_dropped INTEGER NOT NULL, state BLOB NOT NULL, memo BLOB NOT NULL);
CREATE INDEX batches_by_outcome ON batches (outcome, id);
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, name TEXT NOT NULL,
  target TEXT NOT NULL, ended INTEGER NOT NULL, state BLOB NOT NULL,
  memo BLOB NOT NULL, spec BLOB NOT NULL, outcome BLOB NOT NULL);
CREATE INDEX jobs_by_batch ON jobs (batch, id);
CREATE TABLE blocks (
  job INTEGER NOT NULL, attempt INTEGER NOT NULL, sequence INTEGER NOT NULL,
  zstd_block BLOB NOT NULL, PRIMARY KEY (job, attempt, sequence));
CREATE TABLE logs (
  id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, job INTEGER NOT NULL,
  attempt INTEGER NOT NULL, sequence INTEGER NOT NULL, data BLOB NOT NULL,
  UNIQUE (job, attempt, sequence));
CREATE INDEX logs_by_batch ON logs (batch, id);

CREATE TABLE trees (
  digest TEXT PRIMARY KEY, artifacts INTEGER NOT NULL,
  used_ms INTEGER NOT NULL, pinned INTEGER NOT NULL);
CREATE TABLE trees_in_use (
  batch INTEGER NOT NULL, tree TEXT NOT NULL, PRIMARY KEY (batch, tree));
CREATE TABLE builds (
  id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, is_base INTEGER NOT NULL,
  tree TEXT NOT NULL, target TEXT NOT NULL, portable INTEGER NOT NULL,
  commit_id TEXT NOT NULL, branch TEXT NOT NULL, name TEXT NOT NULL,
  time_ms INTEGER NOT NULL);
CREATE INDEX builds_by_batch ON builds (batch);
CREATE INDEX builds_by_tree ON builds (tree);
CREATE TABLE standings (
  job_key INTEGER NOT NULL, batch INTEGER NOT NULL, job INTEGER NOT NULL,
  device_model TEXT NOT NULL, tree TEXT NOT NULL, commit_id TEXT NOT NULL,
  standing INTEGER NOT NULL, PRIMARY KEY (job_key, batch)) WITHOUT ROWID;

CREATE TABLE runs (
  id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, name TEXT NOT NULL,
  time_ms INTEGER NOT NULL, commit_id TEXT NOT NULL, branch TEXT NOT NULL,
  target TEXT NOT NULL, device_model TEXT NOT NULL);
CREATE TABLE benchmarks (
  id INTEGER PRIMARY KEY, label TEXT NOT NULL, suite TEXT NOT NULL,
  group_name TEXT NOT NULL, tags TEXT NOT NULL);
CREATE TABLE series (
  id INTEGER PRIMARY KEY, benchmark INTEGER NOT NULL, metric TEXT NOT NULL,
  target TEXT NOT NULL, device_model TEXT NOT NULL, branch TEXT NOT NULL,
  unit TEXT NOT NULL, imported INTEGER NOT NULL, better INTEGER NOT NULL,
  minor INTEGER NOT NULL);
CREATE INDEX series_by_benchmark ON series (benchmark);
CREATE TABLE environments (
  id INTEGER PRIMARY KEY, machine TEXT NOT NULL, host TEXT NOT NULL,
  driver TEXT NOT NULL, kernel TEXT NOT NULL);
CREATE TABLE points (
  series INTEGER NOT NULL, time_ms INTEGER NOT NULL, run INTEGER NOT NULL,
  value REAL NOT NULL, environment INTEGER NOT NULL,
  PRIMARY KEY (series, time_ms, run)) WITHOUT ROWID;
CREATE INDEX points_by_run ON points (run);
CREATE TABLE aliases (
  id INTEGER PRIMARY KEY, old_label TEXT NOT NULL, new_label TEXT NOT NULL);
CREATE TABLE job_times (id INTEGER PRIMARY KEY, seconds REAL NOT NULL);
CREATE TABLE calibrations (
  machine TEXT NOT NULL, device TEXT NOT NULL, batch INTEGER NOT NULL,
  job INTEGER NOT NULL, time_ms INTEGER NOT NULL, noise REAL NOT NULL,
  PRIMARY KEY (machine, device, job));
)sql",
    R"sql(
ALTER TABLE batch_specs ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE batch_specs ADD COLUMN work_digest TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN profile_of INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_profile ON jobs (profile_of) WHERE profile_of <> 0;
ALTER TABLE aliases ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE builds ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE builds ADD COLUMN source INTEGER NOT NULL DEFAULT 0;
CREATE TABLE sources (
  id INTEGER PRIMARY KEY, tree TEXT NOT NULL, content TEXT NOT NULL,
  source BLOB NOT NULL);

CREATE TABLE commits (
  first_batch INTEGER PRIMARY KEY, prefix INTEGER NOT NULL,
  commit_id TEXT NOT NULL, time_ms INTEGER NOT NULL, depth INTEGER NOT NULL);
CREATE INDEX commits_by_prefix ON commits (prefix);
ALTER TABLE runs ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN place_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN depth INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN first_batch INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN follows INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN excluded INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET place_ms = time_ms;
CREATE INDEX runs_by_batch ON runs (batch);
CREATE INDEX runs_by_place ON runs (place_ms);
ALTER TABLE environments ADD COLUMN workload TEXT NOT NULL DEFAULT '';

ALTER TABLE series ADD COLUMN suite TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN group_name TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN tags TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN job_name TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN job_key INTEGER NOT NULL DEFAULT 0;
ALTER TABLE series ADD COLUMN total_memory INTEGER NOT NULL DEFAULT 0;
UPDATE series SET (suite, group_name, tags) = (
  SELECT benchmarks.suite, benchmarks.group_name, benchmarks.tags
  FROM benchmarks WHERE benchmarks.id = series.benchmark);
CREATE INDEX series_by_job ON series (job_key);
DROP INDEX series_by_benchmark;
CREATE INDEX series_by_branch ON series (benchmark, SUBSTR(branch, 1, 200));
ALTER TABLE benchmarks DROP COLUMN suite;
ALTER TABLE benchmarks DROP COLUMN group_name;
ALTER TABLE benchmarks DROP COLUMN tags;
ALTER TABLE benchmarks ADD COLUMN project TEXT NOT NULL DEFAULT '';

DROP TABLE standings;
CREATE TABLE job_runs (
  job_key INTEGER NOT NULL, batch INTEGER NOT NULL, job INTEGER NOT NULL,
  device_model TEXT NOT NULL, source INTEGER NOT NULL, failed INTEGER NOT NULL,
  suspect INTEGER NOT NULL, PRIMARY KEY (job_key, batch)) WITHOUT ROWID;
CREATE TABLE findings (
  series INTEGER NOT NULL, batch INTEGER NOT NULL, job INTEGER NOT NULL,
  build INTEGER NOT NULL, base INTEGER NOT NULL, environment INTEGER NOT NULL,
  conditions INTEGER NOT NULL, held INTEGER NOT NULL, missing INTEGER NOT NULL,
  inherited INTEGER NOT NULL, paired INTEGER NOT NULL, suspect INTEGER NOT NULL,
  result BLOB NOT NULL,
  PRIMARY KEY (series, batch)) WITHOUT ROWID;
CREATE INDEX findings_by_batch ON findings (batch);
CREATE TABLE baselines (
  series INTEGER NOT NULL, ordinal INTEGER NOT NULL, project TEXT NOT NULL,
  branch TEXT NOT NULL, batch INTEGER NOT NULL, cause INTEGER NOT NULL,
  time_ms INTEGER NOT NULL, live INTEGER NOT NULL, held INTEGER NOT NULL,
  troubled INTEGER NOT NULL, baseline_move BLOB NOT NULL,
  PRIMARY KEY (series, ordinal));
CREATE INDEX baselines_by_batch ON baselines (batch);
CREATE TABLE held_trees (
  series INTEGER NOT NULL, tree TEXT NOT NULL, until_ms INTEGER NOT NULL,
  PRIMARY KEY (series, tree));
CREATE TABLE regressions (
  id INTEGER PRIMARY KEY, series INTEGER NOT NULL, project TEXT NOT NULL,
  branch TEXT NOT NULL, state INTEGER NOT NULL, announced INTEGER NOT NULL,
  changed_by INTEGER NOT NULL, regression BLOB NOT NULL);
CREATE INDEX regressions_by_series ON regressions (series);
CREATE TABLE batch_regressions (
  batch INTEGER NOT NULL, regression INTEGER NOT NULL,
  PRIMARY KEY (batch, regression));

CREATE TABLE outbox (
  id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE, event BLOB NOT NULL,
  time_ms INTEGER NOT NULL);
CREATE TABLE receivers (id INTEGER PRIMARY KEY, delivered INTEGER NOT NULL);

CREATE INDEX batch_specs_with_key ON batch_specs (id)
  WHERE LENGTH(submit_key) > 0;
ALTER TABLE durations ADD COLUMN time_ms INTEGER NOT NULL DEFAULT 0;
UPDATE durations SET time_ms = (SELECT COALESCE(MAX(time_ms), 0) FROM owners);
ALTER TABLE audit ADD COLUMN denied INTEGER NOT NULL DEFAULT 0;
ALTER TABLE builds ADD COLUMN overtaken INTEGER NOT NULL DEFAULT 0;
ALTER TABLE builds ADD COLUMN has_pin INTEGER NOT NULL DEFAULT 0;
UPDATE builds SET has_pin = 1
  WHERE tree IN (SELECT digest FROM trees WHERE pinned = 1);

ALTER TABLE batches RENAME COLUMN memo TO bookkeeping;
ALTER TABLE jobs RENAME COLUMN memo TO bookkeeping;

CREATE TABLE batches_to_upgrade (id INTEGER PRIMARY KEY);
INSERT INTO batches_to_upgrade (id) SELECT id FROM batch_specs;
)sql",
};

// Every table but `lab`, whose version and epoch belong to one database. The
// names are read from the migrations, so that a copy cannot miss a new table.
std::vector<std::string> TableNames() {
  const RE2 pattern(R"((CREATE|DROP) TABLE (\w+))");
  std::vector<std::string> names;
  for (re2::StringPiece migration : kMigrations) {
    std::string verb;
    std::string name;
    while (RE2::FindAndConsume(&migration, pattern, &verb, &name)) {
      std::erase(names, name);
      if (verb == "CREATE" && name != "lab") names.push_back(name);
    }
  }
  return names;
}

// "$1, $2, $3" for 3.
std::string Placeholders(size_t count) {
  std::string list = "$1";
  for (size_t i = 2; i <= count; ++i) absl::StrAppend(&list, ", $", i);
  return list;
}

}  // namespace

int64_t LatestSchemaVersion() { return std::ssize(kMigrations); }

absl::StatusOr<int64_t> ReadSchemaVersion(Transaction& transaction,
                                          const std::string& name) {
  ASSIGN_OR_RETURN(const bool exists, transaction.connection().HasTable("lab"));
  if (!exists) return 0;
  const int64_t version =
      transaction.Integer("SELECT version FROM lab").value_or(0);
  if (version > LatestSchemaVersion()) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s has schema version %d, but Samerig %s knows only up to %d, and has "
        "left it untouched; run the newer Samerig that wrote it, or restore an "
        "older backup",
        name, version, Version(), LatestSchemaVersion()));
  }
  return version;
}

absl::Status Migrate(Transaction& transaction, int64_t version) {
  for (; version < LatestSchemaVersion(); ++version) {
    RETURN_IF_ERROR(transaction.connection().Script(kMigrations[version]));
    transaction.Run("UPDATE lab SET version = $1", {version + 1});
  }
  return transaction.status();
}

absl::StatusOr<uint64_t> CopyTables(Transaction& from, Transaction& to) {
  uint64_t rows = 0;
  for (const std::string& table : TableNames()) {
    if (to.Integer(absl::StrCat("SELECT 1 FROM ", table, " LIMIT 1"))) {
      return absl::FailedPreconditionError(
          "it holds a lab already; give an empty database");
    }
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     from.connection().ColumnsOf(table));
    const std::string columns = absl::StrJoin(names, ", ");
    const std::string insert =
        absl::StrFormat("INSERT INTO %s (%s) VALUES (%s)", table, columns,
                        Placeholders(names.size()));
    absl::Status status;
    from.Each(absl::StrCat("SELECT ", columns, " FROM ", table), {},
              [&](Row row) {
                if (!status.ok()) return;
                status = to.connection().Query(insert, row, [](Row) {});
                ++rows;
              });
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(from.status());
  }
  return rows;
}

}  // namespace samerig::sql
