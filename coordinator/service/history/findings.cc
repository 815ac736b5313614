#include "coordinator/service/history/findings.h"

#include "common/judge/regressions.h"
#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/runs.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

// Keeps only the fields that history/policy reads. The job's outcome has the
// rest.
v1::Result PolicyFields(const v1::Result& result) {
  v1::Result kept;
  kept.set_unit(result.unit());
  kept.set_better(result.better());
  kept.set_verdict(result.verdict());
  kept.set_margin(result.margin());
  kept.set_baseline(result.baseline());
  kept.set_unsafe(result.unsafe());
  if (result.has_change()) kept.set_change(result.change());
  if (result.has_low()) kept.set_low(result.low());
  if (result.has_high()) kept.set_high(result.high());
  if (result.has_ruled_out()) kept.set_ruled_out(result.ruled_out());
  kept.mutable_candidate()->set_median(result.candidate().median());
  if (!result.base().values().empty()) {
    kept.mutable_base()->set_median(result.base().median());
  }
  return kept;
}

}  // namespace

void WriteFinding(Transaction& transaction, const FindingRows& rows,
                  const Finding& finding) {
  transaction.Run(
      "INSERT INTO findings (series, batch, job, build, base, environment, "
      "conditions, held, missing, inherited, result, paired, suspect) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) "
      "ON CONFLICT (series, batch) DO UPDATE SET job = $3, build = $4, "
      "base = $5, environment = $6, conditions = $7, missing = $9, result = "
      "$11, paired = $12, suspect = $13 "
      "WHERE findings.missing > $9",
      {rows.series, finding.run.batch(), finding.job, rows.build, rows.base,
       rows.environment, finding.conditions, finding.held, finding.missing,
       finding.inherited,
       sql::Bytes(PolicyFields(finding.result).SerializeAsString()),
       !finding.result.base().values().empty(),
       finding.result.verdict() == v1::VERDICT_SUSPECT});
}

void MarkRegressed(Transaction& transaction, int64_t series, uint64_t batch,
                   const v1::Result& result) {
  v1::Result marked = PolicyFields(result);
  marked.set_verdict(v1::VERDICT_REGRESSED);
  transaction.Run(
      "UPDATE findings SET result = $3 WHERE series = $1 AND batch = $2",
      {series, batch, sql::Bytes(marked.SerializeAsString())});
}

std::vector<Finding> ReadFindings(Transaction& transaction, int64_t series) {
  std::vector<Finding> findings;
  transaction.Each(
      "SELECT place_ms, depth, first_batch, runs.batch, job, time_ms, "
      "COALESCE(machine, ''), conditions, held, missing, inherited, result, "
      "own.source, other.source, COALESCE(own_tree.pinned, -1), "
      "COALESCE(other_tree.pinned, -1) FROM findings "
      "JOIN runs ON runs.batch = findings.batch "
      "JOIN sources own ON own.id = build "
      "JOIN sources other ON other.id = base "
      "LEFT JOIN environments ON environments.id = environment "
      "LEFT JOIN trees own_tree ON own_tree.digest = own.tree "
      "LEFT JOIN trees other_tree ON other_tree.digest = other.tree "
      "WHERE series = $1 AND follows = 1 AND excluded = 0 "
      "ORDER BY findings.batch",
      {series}, [&](Row row) {
        Finding& finding = findings.emplace_back(
            Finding{.job = static_cast<uint64_t>(row[4].integer),
                    .time_ms = row[5].integer,
                    .machine = row[6].text(),
                    .conditions = row[7].integer,
                    .held = row[8].integer != 0,
                    .missing = row[9].integer != 0,
                    .inherited = row[10].integer != 0,
                    .first_of_label = findings.empty(),
                    .stored = row[14].integer >= 0,
                    .base_stored = row[15].integer >= 0});
        *finding.run.mutable_place() = PlaceOf(row);
        finding.run.set_batch(row[3].integer);
        transaction.Merge(row[11], finding.result);
        finding.stand_in =
            finding.result.baseline() == judge::kFallbackBaseline;
        transaction.Merge(row[12], *finding.run.mutable_build());
        transaction.Merge(row[13], finding.base);
      });
  return findings;
}

std::vector<BuildValue> ReadBuildValues(Transaction& transaction,
                                        int64_t series, const v1::Source& build,
                                        int64_t conditions, uint32_t limit) {
  std::vector<BuildValue> readings;
  // A result that was only screened has no value for its base, hence `paired`.
  transaction.Each(
      "SELECT findings.batch, machine, result, own.content FROM findings "
      "JOIN runs ON runs.batch = findings.batch "
      "JOIN sources own ON own.id = build "
      "JOIN sources other ON other.id = base "
      "JOIN environments ON environments.id = environment "
      "WHERE series = $1 AND conditions = $2 AND excluded = 0 "
      "AND (own.content = $3 OR (paired = 1 AND other.content = $3)) "
      "ORDER BY findings.batch DESC LIMIT $4",
      {series, conditions, BuildIdentity(build), limit}, [&](Row row) {
        v1::Result result;
        transaction.Merge(row[2], result);
        const bool as_candidate = row[3].text() == BuildIdentity(build);
        readings.push_back(
            {static_cast<uint64_t>(row[0].integer), row[1].text(),
             (as_candidate ? result.candidate() : result.base()).median()});
      });
  return readings;
}

}  // namespace samerig::history
