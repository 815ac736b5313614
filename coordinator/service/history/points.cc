#include "coordinator/service/history/points.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "coordinator/service/history/keys.h"

namespace samerig::history {

WrittenPoint WritePoint(sql::Transaction& transaction, const Origin& origin,
                        const v1::ImportedRun::Value& value,
                        const PointTraits& traits) {
  const v1::Sample& sample = value.sample();
  const bool imported = origin.job_key == 0;
  const int64_t benchmark = KeyIn(origin.project, {sample.benchmark()});
  // An import's suite is only a guess, so it is not part of the series' key.
  const int64_t series =
      imported
          ? KeyIn(origin.project, {sample.benchmark(), sample.metric(),
                                   origin.target, origin.device_model,
                                   origin.branch, sample.unit(), "imported"})
          : KeyIn(origin.project,
                  {sample.benchmark(), sample.metric(), origin.target,
                   origin.device_model, origin.branch, sample.unit(),
                   value.suite(), traits.total_memory ? "total" : ""});
  transaction.Run(
      "INSERT INTO benchmarks (id, label, project) VALUES ($1, $2, $3) "
      "ON CONFLICT DO NOTHING",
      {benchmark, sample.benchmark(), origin.project});
  // An imported file may lack the suite, group or tags that an earlier one
  // gave, so empty values do not overwrite them.
  transaction.Run(
      "INSERT INTO series (id, benchmark, metric, target, device_model, "
      "branch, "
      "unit, imported, better, minor, suite, group_name, tags, job_name, "
      "job_key, total_memory) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, "
      "$11, $12, $13, $14, $15, $16) ON CONFLICT (id) DO UPDATE SET "
      "better = $9, minor = series.minor * $10, job_name = $14, job_key = $15, "
      "suite = CASE WHEN $11 = '' THEN series.suite ELSE $11 END, "
      "group_name = CASE WHEN $8 = 1 AND $12 = '' THEN series.group_name "
      "ELSE $12 END, "
      "tags = CASE WHEN $8 = 1 AND $13 = '' THEN series.tags ELSE $13 END "
      "WHERE series.minor > $10 OR (series.better, series.suite, "
      "series.group_name, series.tags, series.job_key) <> "
      "($9, $11, $12, $13, $15)",
      {series, benchmark, sample.metric(), origin.target, origin.device_model,
       origin.branch, sample.unit(), imported, int{sample.better()},
       traits.minor, value.suite(), value.group(),
       absl::StrJoin(value.tags(), "\n"), origin.job_name, origin.job_key,
       traits.total_memory});
  // Only imports use RETURNING, because SQLite makes a temporary table for
  // each.
  const auto added = transaction.Integer(
      absl::StrCat(
          "INSERT INTO points (series, time_ms, run, value, environment) "
          "VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
          imported ? " RETURNING run" : ""),
      {series, origin.time_ms, origin.run, sample.value(), origin.environment});
  return {series, added.has_value()};
}

}  // namespace samerig::history
