#include <absl/strings/str_cat.h>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/regression_name.h"
#include "common/base/text.h"
#include "coordinator/service/history/aliases.h"
#include "coordinator/service/history/branches.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/import.h"
#include "coordinator/service/history/past_batches.h"
#include "coordinator/service/history/query.h"
#include "coordinator/service/history/regressions.h"
#include "coordinator/service/server/services.h"

namespace samerig::server {
namespace {

constexpr size_t kPartBytes = 1 << 20;
constexpr uint32_t kPagePoints = 5000;

// Sends `whole` in parts, by splitting the list that `items` gives.
template <typename Response, typename Items>
Source InParts(Response whole, Items* (Response::*items)()) {
  Items all = std::move(*(whole.*items)());
  (whole.*items)()->Clear();
  StreamStep output;
  size_t bytes = 0;
  for (auto& item : all) {
    bytes += item.ByteSizeLong();
    (whole.*items)()->Add(std::move(item));
    if (bytes < kPartBytes) continue;
    output.Add(std::exchange(whole, Response()));
    bytes = 0;
  }
  output.Add(whole);
  return SourceOf(std::move(output));
}

// Reads a page at a time, so that a reader's memory does not grow with history.
absl::StatusOr<Source> ReadHistory(Components& components, const Caller&,
                                   v1::ReadHistoryRequest request) {
  const bool one_page = request.page_size() != 0;
  request.set_page_size(one_page ? std::min(request.page_size(), kPagePoints)
                                 : kPagePoints);
  return Source([&components, one_page, request = std::move(request)](
                    StreamStep& output) mutable -> absl::Status {
    ASSIGN_OR_RETURN(
        const v1::ReadHistoryResponse page,
        history::ReadHistory(components.store.database(), request));
    output.Add(page);
    output.last = one_page || page.next_page_token().empty();
    request.set_page_token(page.next_page_token());
    return absl::OkStatus();
  });
}

absl::StatusOr<Source> Compare(Components& components, const Caller&,
                               const v1::CompareRequest& request) {
  ASSIGN_OR_RETURN(auto response,
                   history::Compare(components.store.database(), request));
  return InParts(std::move(response), &v1::CompareResponse::mutable_rows);
}

absl::StatusOr<v1::ImportRunResponse> ImportRun(
    Components& components, const Caller& caller,
    const v1::ImportRunRequest& request) {
  auto response = history::ImportRun(components.store.database(), request);
  if (response.ok() && (response->added() > 0 || response->moved())) {
    components.engine.Audit(
        caller, "ImportRun",
        absl::StrCat(Quote(request.run().name()), ", ",
                     Count(request.run().values_size(), "result"),
                     response->moved() ? ", moved" : ""));
  }
  return response;
}

absl::StatusOr<v1::SetAliasResponse> SetAlias(
    Components& components, const Caller& caller,
    const v1::SetAliasRequest& request) {
  ASSIGN_OR_RETURN(auto response,
                   history::SetAlias(components.store.database(), request,
                                     ReadClock().unix_ms));
  components.engine.Audit(caller, "SetAlias",
                          absl::StrCat(Quote(request.old_label()), " to ",
                                       Quote(request.new_label())));
  return response;
}

absl::StatusOr<v1::SaveBuildResponse> SaveBuild(
    Components& components, const Caller& caller,
    const v1::SaveBuildRequest& request) {
  for (const v1::StoredBuild& build : request.builds()) {
    RETURN_IF_ERROR(components.blobs.CheckTree(build.tree()));
  }
  ASSIGN_OR_RETURN(auto response,
                   history::SaveBuild(components.store.database(), request,
                                      ReadClock().unix_ms));
  components.engine.Audit(caller, "SaveBuild", request.name());
  return response;
}

absl::StatusOr<v1::PinBuildResponse> PinBuild(
    Components& components, const Caller& caller,
    const v1::PinBuildRequest& request) {
  ASSIGN_OR_RETURN(auto response,
                   history::PinBuild(components.store.database(), request));
  components.engine.Audit(
      caller, "PinBuild",
      absl::StrCat(Quote(request.ref()),
                   request.pinned() ? " pinned" : " unpinned"));
  return response;
}

absl::StatusOr<Source> ListRegressions(
    Components& components, const Caller&,
    const v1::ListRegressionsRequest& request) {
  ASSIGN_OR_RETURN(auto response, history::ListRegressions(
                                      components.store.database(), request));
  return InParts(std::move(response),
                 &v1::ListRegressionsResponse::mutable_regressions);
}

absl::StatusOr<v1::GetRegressionResponse> GetRegression(
    Components& components, const Caller& caller,
    const v1::GetRegressionRequest& request) {
  ASSIGN_OR_RETURN(
      auto response,
      history::GetRegression(components.store.database(), request.id()));
  if (response.has_job()) {
    ShowSecrets(components, Controls(caller, response.batch()),
                *response.mutable_job()->mutable_spec());
  }
  return response;
}

absl::StatusOr<v1::ExcludeBatchResponse> ExcludeBatch(
    Components& components, const Caller& caller,
    const v1::ExcludeBatchRequest& request) {
  ASSIGN_OR_RETURN(auto response,
                   history::ExcludeBatch(components.store.database(), request,
                                         ReadClock().unix_ms));
  components.engine.Audit(
      caller, "ExcludeBatch",
      absl::StrCat(BatchName(request.batch()),
                   request.undo() ? " put back" : ": " + request.reason()));
  return response;
}

}  // namespace

absl::StatusOr<v1::AcceptRegressionsResponse> AcceptRegressions(
    Components& components, const Caller& caller,
    const v1::AcceptRegressionsRequest& request) {
  ASSIGN_OR_RETURN(
      auto response,
      history::AcceptRegressions(components.store.database(), request,
                                 caller.token.name(), ReadClock().unix_ms));
  std::string names;
  for (const v1::Regression& regression : response.regressions()) {
    absl::StrAppend(&names, names.empty() ? "" : " ",
                    RegressionName(regression.id()));
  }
  components.engine.Audit(caller, "AcceptRegressions",
                          absl::StrCat(names, ": ", request.reason()));
  return response;
}

void AddHistoryService(Router& router, Components& components) {
  sql::Database& database = components.store.database();
  router.Stream<v1::ReadHistoryRequest>(With(components, ReadHistory));
  router.Stream<v1::CompareRequest>(With(components, Compare));
  router.Unary<v1::ImportRunRequest>(With(components, ImportRun));
  router.Unary<v1::SetAliasRequest>(With(components, SetAlias));
  router.Unary<v1::SaveBuildRequest>(With(components, SaveBuild));
  router.Unary<v1::PinBuildRequest>(With(components, PinBuild));
  router.Stream<v1::ListRegressionsRequest>(With(components, ListRegressions));
  router.Unary<v1::GetRegressionRequest>(With(components, GetRegression));
  router.Unary<v1::AcceptRegressionsRequest>(
      With(components, AcceptRegressions));
  router.Unary<v1::ExcludeBatchRequest>(With(components, ExcludeBatch));
  router.Unary<v1::ListProjectsRequest>([&](const Caller&, const auto&) {
    return history::ListProjects(database);
  });
  router.Unary<v1::ListBranchesRequest>(
      [&](const Caller&, const auto& request) {
        return history::ListBranches(database, request);
      });
  router.Unary<v1::ListImprovementsRequest>(
      [&](const Caller&, const auto& request) {
        return history::ListImprovements(database, request);
      });
  router.Unary<v1::ListAliasesRequest>([&](const Caller&, const auto& request) {
    return history::ListAliases(database, request.project());
  });
  router.Unary<v1::ListBuildsRequest>([&](const Caller&, const auto& request) {
    return history::ListBuilds(database, request);
  });
  router.Unary<v1::FindBuildRequest>([&](const Caller&, const auto& request) {
    return history::FindBuild(database, request);
  });
  router.Unary<v1::EstimateJobsRequest>(
      [&](const Caller&, const auto& request) {
        return history::EstimateJobs(database, request);
      });
}

}  // namespace samerig::server
