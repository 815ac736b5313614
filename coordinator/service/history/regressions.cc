#include "coordinator/service/history/regressions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <map>
#include <set>

#include "common/base/ids.h"
#include "common/base/regression_name.h"
#include "common/base/status.h"
#include "common/judge/regressions.h"
#include "coordinator/service/history/announce.h"
#include "coordinator/service/history/ledgers.h"
#include "coordinator/service/history/runs.h"
#include "coordinator/service/store/store.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;
using v1::Regression;

constexpr size_t kMaxReasonBytes = 1000;
constexpr uint32_t kDefaultImprovements = 200;

absl::Status CheckReason(const std::string& reason) {
  if (absl::StripAsciiWhitespace(reason).empty() ||
      reason.size() > kMaxReasonBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("give a reason of 1 to ", kMaxReasonBytes,
                     " bytes, for others to read"));
  }
  return absl::OkStatus();
}

// Returns the regression and the id of its stored series.
absl::StatusOr<std::pair<Regression, int64_t>> Find(Transaction& transaction,
                                                    uint64_t id) {
  std::pair<Regression, int64_t> found;
  transaction.Each("SELECT regression, series FROM regressions WHERE id = $1",
                   {id}, [&](Row row) {
                     transaction.Merge(row[0], found.first);
                     found.second = row[1].integer;
                   });
  if (found.first.id() != 0) return found;
  return absl::NotFoundError(
      absl::StrCat("there is no regression ", RegressionName(id),
                   "; `samerig regressions --all` lists them"));
}

absl::StatusOr<Regression> Accept(Transaction& transaction, uint64_t id,
                                  const Regression& acceptance) {
  ASSIGN_OR_RETURN(auto found, Find(transaction, id));
  auto& [regression, series] = found;
  if (regression.state() == Regression::STATE_ACCEPTED) return regression;
  if (regression.state() == Regression::STATE_FIXED) {
    return absl::FailedPreconditionError(absl::StrCat(
        RegressionName(id), " is fixed, so there is nothing to accept"));
  }
  regression.MergeFrom(acceptance);
  transaction.Run(
      "UPDATE regressions SET state = $2, changed_by = 0, regression = $3 "
      "WHERE id = $1",
      {id, int{regression.state()},
       sql::Bytes(regression.SerializeAsString())});
  Ledgers(transaction, regression.series().project(),
          {.now_ms = acceptance.closed_ms()})
      .Review(series);
  return regression;
}

void SetBase(const v1::Source& build, v1::Job& job) {
  *job.mutable_spec()->mutable_base()->mutable_build() = build;
}

}  // namespace

absl::StatusOr<v1::ListProjectsResponse> ListProjects(sql::Database& database) {
  return database.Get([](Transaction& transaction) {
    std::map<std::string, uint32_t> open;
    transaction.Each(
        "SELECT project FROM batch_specs UNION SELECT project FROM runs "
        "UNION SELECT project FROM builds",
        {}, [&](Row row) { open[row[0].text()] = 0; });
    transaction.Each("SELECT project FROM regressions WHERE state = $1",
                     {int{Regression::STATE_OPEN}},
                     [&](Row row) { ++open[row[0].text()]; });
    v1::ListProjectsResponse response;
    for (const auto& [name, count] : open) {
      v1::ListProjectsResponse::Project& project = *response.add_projects();
      project.set_name(name);
      project.set_open_regressions(count);
    }
    return absl::StatusOr<v1::ListProjectsResponse>(std::move(response));
  });
}

absl::StatusOr<v1::ListRegressionsResponse> ListRegressions(
    sql::Database& database, const v1::ListRegressionsRequest& request) {
  return database.Get([&](Transaction& transaction) {
    v1::ListRegressionsResponse response;
    transaction.Each(
        "SELECT regression FROM regressions WHERE project = $1 AND "
        "($2 = 1 OR state = $3) AND ($4 = '' OR branch = $4) ORDER BY id",
        {request.project(), request.all(), int{Regression::STATE_OPEN},
         request.branch()},
        [&](Row row) {
          transaction.Merge(row[0], *response.add_regressions());
        });
    return absl::StatusOr<v1::ListRegressionsResponse>(std::move(response));
  });
}

absl::StatusOr<v1::GetRegressionResponse> GetRegression(sql::Database& database,
                                                        uint64_t id) {
  return database.Get([&](Transaction& transaction)
                          -> absl::StatusOr<v1::GetRegressionResponse> {
    ASSIGN_OR_RETURN(const auto found, Find(transaction, id));
    v1::GetRegressionResponse response;
    const Regression& regression = *response.mutable_regression() = found.first;
    ASSIGN_OR_RETURN(*response.mutable_batch(),
                     store::FindBatch(transaction, regression.batch()));
    if (regression.job() == 0) return response;
    *response.mutable_job() = store::FindJob(transaction, regression.job());
    if (!regression.base().tree().empty()) {
      SetBase(regression.base(), *response.mutable_job());
    }
    return response;
  });
}

absl::StatusOr<v1::AcceptRegressionsResponse> AcceptRegressions(
    sql::Database& database, const v1::AcceptRegressionsRequest& request,
    const std::string& actor, int64_t now_ms) {
  RETURN_IF_ERROR(CheckReason(request.reason()));
  if (request.ids().empty()) {
    return absl::InvalidArgumentError(
        "name a regression to accept, such as r7");
  }
  Regression acceptance;
  acceptance.set_state(Regression::STATE_ACCEPTED);
  acceptance.set_reason(request.reason());
  acceptance.set_accepted_by(actor);
  acceptance.set_closed_ms(now_ms);
  return database.Change([&](Transaction& transaction)
                             -> absl::StatusOr<v1::AcceptRegressionsResponse> {
    v1::AcceptRegressionsResponse response;
    std::set<std::string> projects;
    for (const uint64_t id :
         std::set(request.ids().begin(), request.ids().end())) {
      Regression& accepted = *response.add_regressions();
      ASSIGN_OR_RETURN(accepted, Accept(transaction, id, acceptance));
      projects.insert(accepted.series().project());
    }
    for (const std::string& project : projects) {
      AnnounceChanges(transaction, project, nullptr, now_ms);
    }
    return response;
  });
}

absl::StatusOr<v1::ListImprovementsResponse> ListImprovements(
    sql::Database& database, const v1::ListImprovementsRequest& request) {
  return database.Get([&](Transaction& transaction) {
    v1::ListImprovementsResponse response;
    transaction.Each(
        "SELECT baseline_move FROM baselines WHERE project = $1 AND cause = $2 "
        "AND time_ms >= $3 AND ($4 = '' OR branch = $4) "
        "ORDER BY time_ms DESC, series LIMIT $5",
        {request.project(), int{v1::BaselineMove::CAUSE_IMPROVED},
         request.since_ms(), request.branch(),
         request.limit() == 0 ? kDefaultImprovements : request.limit()},
        [&](Row row) {
          transaction.Merge(row[0], *response.add_improvements());
        });
    return absl::StatusOr<v1::ListImprovementsResponse>(std::move(response));
  });
}

absl::StatusOr<v1::ExcludeBatchResponse> ExcludeBatch(
    sql::Database& database, const v1::ExcludeBatchRequest& request,
    int64_t now_ms) {
  if (!request.undo()) RETURN_IF_ERROR(CheckReason(request.reason()));
  const std::string name = BatchName(request.batch());
  return database.Change([&](Transaction& transaction)
                             -> absl::StatusOr<v1::ExcludeBatchResponse> {
    ASSIGN_OR_RETURN(v1::Batch batch,
                     store::FindBatch(transaction, request.batch()));
    const std::optional<Run> run = FindRun(transaction, batch.id());
    if (!run) {
      return absl::FailedPreconditionError(
          name + " is not in history, as only ordinary batches are");
    }
    if (batch.outcome() == v1::OUTCOME_RUNNING) {
      return absl::FailedPreconditionError(
          absl::StrCat(name, " is still running; first run `samerig cancel ",
                       name, "`, or wait for it"));
    }
    batch.set_excluded(request.reason());
    if (request.undo()) batch.clear_excluded();
    store::ReplaceBatch(transaction, batch);
    transaction.Run("UPDATE runs SET excluded = $2 WHERE id = $1",
                    {run->id, !request.undo()});

    std::vector<int64_t> touched;
    transaction.Each("SELECT series FROM findings WHERE batch = $1",
                     {batch.id()},
                     [&](Row row) { touched.push_back(row[0].integer); });
    Ledgers ledgers(
        transaction, run->project,
        {.now_ms = now_ms,
         .why_gone =
             request.undo()
                 ? name + " was put back"
                 : absl::StrCat(name, " was excluded: ", request.reason())});
    for (const int64_t series : touched) ledgers.Review(series);

    v1::ExcludeBatchResponse response;
    response.set_points(
        transaction
            .Integer("SELECT COUNT(*) FROM points JOIN series ON "
                     "series.id = points.series WHERE run = $1 AND minor = 0",
                     {run->id})
            .value_or(0));
    for (Regression& changed :
         AnnounceChanges(transaction, run->project, nullptr, now_ms)) {
      *response.add_regressions() = std::move(changed);
    }
    return response;
  });
}

absl::Status AddToReport(sql::Database& database, v1::Report& report) {
  using Move = v1::BaselineMove;
  return database.Read([&](Transaction& transaction) {
    report.clear_regressions();
    report.clear_moves();
    transaction.Each(
        "SELECT regressions.regression FROM batch_regressions JOIN regressions "
        "ON id = batch_regressions.regression WHERE batch = $1 ORDER BY id",
        {report.batch().id()},
        [&](Row row) { transaction.Merge(row[0], *report.add_regressions()); });
    transaction.Each(
        "SELECT baseline_move FROM baselines WHERE batch = $1 "
        "AND cause IN ($2, $3, $4) ORDER BY series, ordinal",
        {report.batch().id(), int{Move::CAUSE_IMPROVED},
         int{Move::CAUSE_CANNOT_RUN}, int{Move::CAUSE_GIVEN}},
        [&](Row row) { transaction.Merge(row[0], *report.add_moves()); });
    return absl::OkStatus();
  });
}

void ShowBaseline(v1::Job& job) {
  const v1::Result* chosen = nullptr;
  for (const v1::Result& result : job.outcome().results()) {
    if (result.baseline() == 0) continue;
    if (chosen == nullptr || (result.verdict() == v1::VERDICT_REGRESSED &&
                              chosen->verdict() != v1::VERDICT_REGRESSED)) {
      chosen = &result;
    }
  }
  if (chosen != nullptr) SetBase(v1::Source(judge::BaseOf(job, *chosen)), job);
}

}  // namespace samerig::history
