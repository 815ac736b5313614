#include "coordinator/service/history/ledgers.h"

#include <algorithm>
#include <limits>
#include <map>

#include "coordinator/service/history/catalog.h"
#include "coordinator/service/history/findings.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/state/lab.h"
#include "coordinator/service/store/store.h"

namespace samerig::history {
namespace {

using sql::Bytes;
using sql::Row;
using sql::Transaction;

constexpr int64_t kForEver = std::numeric_limits<int64_t>::max();
// How long a baseline's build is kept if no batch has been judged against the
// series' baselines, so that short-lived branches do not fill the disk.
constexpr int64_t kUnusedBaselineMs = int64_t{90} * 24 * 3600 * 1000;

}  // namespace

std::vector<v1::BaselineMove> ReadMoves(Transaction& transaction,
                                        std::span<const int64_t> parts) {
  std::vector<v1::BaselineMove> moves;
  for (const int64_t part : parts) {
    transaction.Each(
        "SELECT baseline_move FROM baselines WHERE series = $1 ORDER BY "
        "ordinal",
        {part},
        [&](Row row) { transaction.Merge(row[0], moves.emplace_back()); });
  }
  return moves;
}

std::vector<v1::Regression> ReadRegressions(Transaction& transaction,
                                            std::span<const int64_t> parts) {
  std::vector<v1::Regression> found;
  for (const int64_t part : parts) {
    transaction.Each(
        "SELECT regression FROM regressions WHERE series = $1", {part},
        [&](Row row) { transaction.Merge(row[0], found.emplace_back()); });
  }
  std::ranges::sort(found, {}, &v1::Regression::id);
  return found;
}

std::map<uint64_t, double> ConfirmedChanges(Transaction& transaction,
                                            std::span<const int64_t> parts) {
  std::map<uint64_t, double> confirmed;
  for (const v1::Regression& regression : ReadRegressions(transaction, parts)) {
    // A regression that was closed without a fix has no run that confirms it.
    const bool withdrawn = regression.state() == v1::Regression::STATE_FIXED &&
                           !regression.has_fixed();
    if (withdrawn || !regression.has_change()) continue;
    confirmed[regression.bad().batch()] = regression.change();
    if (regression.has_fixed()) {
      confirmed[regression.fixed().batch()] = 1 / (1 + regression.change()) - 1;
    }
  }
  for (const v1::BaselineMove& move : ReadMoves(transaction, parts)) {
    if (move.has_change()) confirmed[move.batch()] = move.change();
  }
  return confirmed;
}

Ledgers::Ledgers(Transaction& transaction, std::string project, Trigger trigger)
    : transaction_(transaction),
      project_(std::move(project)),
      trigger_(std::move(trigger)),
      aliases_(ReadAliases(transaction, project_)) {}

Ledgers::Subject Ledgers::SubjectOf(int64_t series) {
  Subject subject;
  v1::SeriesName& name = subject.name;
  name.set_project(project_);
  transaction_.Each(
      "SELECT label, suite, metric, target, device_model, branch FROM series "
      "JOIN benchmarks ON benchmarks.id = benchmark WHERE series.id = $1",
      {series}, [&](Row row) {
        name.set_benchmark(PresentLabel(aliases_, row[0].text()));
        name.set_suite(row[1].text());
        name.set_metric(row[2].text());
        name.set_target(row[3].text());
        name.set_device_model(row[4].text());
        name.set_branch(row[5].text());
      });
  subject.parts = {series};
  const Benchmark benchmark =
      BenchmarkNamed(project_, aliases_, name.benchmark());
  for (const std::string& label : benchmark.stored_labels) {
    transaction_.Each(
        "SELECT id FROM series WHERE benchmark = $1 AND imported = 0 AND "
        "(suite, metric, target, device_model, branch) = ($2, $3, $4, $5, $6) "
        "AND id <> $7",
        {KeyIn(project_, {label}), name.suite(), name.metric(), name.target(),
         name.device_model(), name.branch(), series},
        [&](Row row) { subject.parts.push_back(row[0].integer); });
  }
  return subject;
}

bool Ledgers::CanSkipReview(int64_t series, const Finding& finding) {
  v1::BaselineMove baseline;
  if (finding.run.build().tree().empty()) {
    // A series of builds that are not stored may have no baseline row, whose
    // `troubled` flag would show an open regression.
    const auto all = ReadRegressions(transaction_, SubjectOf(series).parts);
    return ChangesNothing(finding, {}) &&
           std::ranges::count(all, v1::Regression::STATE_OPEN,
                              &v1::Regression::state) == 0;
  }
  transaction_.Each(
      "SELECT baseline_move FROM baselines WHERE series = $1 AND live = 1 "
      "AND held >= $2 AND troubled = 0",
      {series, finding.held},
      [&](Row row) { transaction_.Merge(row[0], baseline); });
  return ChangesNothing(finding, baseline.build());
}

void Ledgers::Review(int64_t series) {
  const Subject subject = SubjectOf(series);
  std::vector<Finding> findings;
  // The stored series that holds each batch's finding.
  std::map<uint64_t, int64_t> part_of;
  bool held = false;
  for (const int64_t part : subject.parts) {
    for (Finding& finding : ReadFindings(transaction_, part)) {
      if (!finding.missing || !part_of.contains(finding.run.batch())) {
        part_of[finding.run.batch()] = part;
      }
      held = held || finding.held;
      findings.push_back(std::move(finding));
    }
    transaction_.Run("DELETE FROM baselines WHERE series = $1", {part});
    transaction_.Run("DELETE FROM held_trees WHERE series = $1", {part});
  }
  Ledger ledger = history::Review(std::move(findings),
                                  ReadRegressions(transaction_, subject.parts),
                                  trigger_.why_gone, trigger_.now_ms);
  // Store the baselines under the newest part, where the next finding will most
  // likely look for them.
  const int64_t newest = part_of.empty() ? series : part_of.rbegin()->second;
  SaveMoves(subject, newest, held, ledger.moves);
  for (v1::Regression& regression : ledger.regressions) {
    *regression.mutable_series() = subject.name;
    const auto own = part_of.find(regression.batch());
    Save(own == part_of.end() ? series : own->second, regression);
    if (regression.state() != v1::Regression::STATE_OPEN) continue;
    HoldRegressionTrees(newest, regression);
    transaction_.Run("UPDATE baselines SET troubled = 1 WHERE series = $1",
                     {newest});
  }
}

void Ledgers::ReviewLabel(const std::string& label) {
  std::vector<int64_t> all;
  transaction_.Each(
      "SELECT id FROM series WHERE benchmark = $1 AND EXISTS "
      "(SELECT 1 FROM findings WHERE findings.series = series.id)",
      {KeyIn(project_, {label})},
      [&](Row row) { all.push_back(row[0].integer); });
  for (const int64_t series : all) Review(series);
}

void Ledgers::SaveMoves(const Subject& subject, int64_t series, bool held,
                        std::vector<v1::BaselineMove>& moves) {
  for (size_t i = 0; i < moves.size(); ++i) {
    v1::BaselineMove& move = moves[i];
    *move.mutable_series() = subject.name;
    const bool live = i + 1 == moves.size() && !move.build().tree().empty();
    transaction_.Run(
        "INSERT INTO baselines (series, ordinal, project, branch, batch, "
        "cause, "
        "time_ms, live, held, troubled, baseline_move) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, $10)",
        {series, i, project_, subject.name.branch(), move.batch(),
         int{move.cause()}, move.time_ms(), live, held,
         Bytes(move.SerializeAsString())});
    if (live) {
      Hold(series, move.build().tree(),
           held ? kForEver : trigger_.now_ms + kUnusedBaselineMs);
    }
  }
}

void Ledgers::Save(int64_t series, v1::Regression& regression) {
  if (regression.id() == 0)
    regression.set_id(transaction_.NextId("regressions"));
  transaction_.Run(
      "INSERT INTO regressions (id, series, project, branch, state, announced, "
      "changed_by, regression) VALUES ($1, $2, $3, $4, $5, 0, $6, $7) "
      "ON CONFLICT (id) DO UPDATE SET series = $2, state = $5, regression = "
      "$7, "
      "changed_by = CASE WHEN regressions.state = $5 "
      "THEN regressions.changed_by ELSE $6 END",
      {regression.id(), series, project_, regression.series().branch(),
       int{regression.state()}, trigger_.batch,
       Bytes(regression.SerializeAsString())});
}

// Keeps the regression's good and bad builds from `gc`, with the suite's files
// and the inputs, so that both can be run again.
void Ledgers::HoldRegressionTrees(int64_t series,
                                  const v1::Regression& regression) {
  std::vector<std::string> trees =
      state::TreesOf(store::FindJob(transaction_, regression.job()).spec());
  trees.insert(trees.end(),
               {regression.base().tree(), regression.good().build().tree(),
                regression.bad().build().tree()});
  for (const std::string& tree : trees) Hold(series, tree, kForEver);
}

void Ledgers::Hold(int64_t series, const std::string& tree, int64_t until_ms) {
  if (tree.empty()) return;
  transaction_.Run(
      "INSERT INTO held_trees (series, tree, until_ms) VALUES ($1, $2, $3) "
      "ON CONFLICT (series, tree) DO UPDATE SET until_ms = $3",
      {series, tree, until_ms});
}

std::vector<HeldSeries> Ledgers::OfJob(int64_t job_key,
                                       const std::string& device_model) {
  std::vector<HeldSeries> held;
  transaction_.Each(
      "SELECT series.id, label, metric FROM series "
      "JOIN benchmarks ON benchmarks.id = benchmark "
      "WHERE job_key = $1 AND device_model = $2 AND EXISTS "
      "(SELECT 1 FROM baselines WHERE baselines.series = series.id) "
      "ORDER BY label, metric",
      {job_key, device_model}, [&](Row row) {
        held.push_back({row[0].integer, PresentLabel(aliases_, row[1].text()),
                        row[2].text()});
      });
  return held;
}

}  // namespace samerig::history
