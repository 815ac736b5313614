#include "coordinator/web/api.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/base/ids.h"
#include "common/base/regression_name.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/lab_json.h"
#include "coordinator/web/artifacts.h"
#include "coordinator/web/batch_json.h"
#include "coordinator/web/history_json.h"
#include "coordinator/web/regression_json.h"

namespace samerig::web {
namespace {

using http::FieldOf;
using http::Fields;

constexpr char kJsonType[] = "application/json";
constexpr uint32_t kMaxBatches = 500;

absl::StatusOr<http::Response> Respond(const absl::StatusOr<Json>& json) {
  if (!json.ok()) return json.status();
  return JsonResponse(*json);
}

// The first part of a path, and the rest.
std::pair<absl::string_view, absl::string_view> SplitFirstSegment(
    absl::string_view path) {
  return absl::StrSplit(path, absl::MaxSplits('/', 1));
}

absl::Status NoSuchQuery() {
  return absl::NotFoundError(
      "there is no such query; /api/ has site, regressions, regressions/ID, "
      "improvements, lab, batches, batches/BATCH, history/catalog and "
      "history/series");
}

// If the query names no project, the request is for every project's batches.
v1::ListBatchesRequest BatchesRequest(const Fields& query) {
  v1::ListBatchesRequest request;
  if (query.contains("project")) request.set_project(FieldOf(query, "project"));
  return request;
}

absl::StatusOr<Json> LabJson(Source& source, const Fields& query) {
  ASSIGN_OR_RETURN(const auto machines, source.Machines());
  ASSIGN_OR_RETURN(const v1::WhyResponse why, source.Why(0));
  v1::ListBatchesRequest request = BatchesRequest(query);
  request.set_only_running(true);
  request.set_limit(kMaxBatches);
  ASSIGN_OR_RETURN(const auto batches, source.Batches(request));
  return Json::Object(
      {{"machines", Json::List(machines, report::MachineJson)},
       {"running", Json::List(batches, report::BatchJson)},
       {"waiting", Json::List(why.waiting(), report::WaitingJson)}});
}

absl::StatusOr<Json> BatchesJson(Source& source, const Fields& query) {
  v1::ListBatchesRequest request = BatchesRequest(query);
  request.set_owner(ValidUtf8(FieldOf(query, "owner")));
  request.set_branch(ValidUtf8(FieldOf(query, "branch")));
  if (const std::string name = FieldOf(query, "before"); !name.empty()) {
    ASSIGN_OR_RETURN(const uint64_t before, ParseBatchName(name));
    request.set_before(before);
  }
  if (const std::string text = FieldOf(query, "limit"); !text.empty()) {
    uint32_t limit = 0;
    if (!absl::SimpleAtoi(text, &limit) || limit < 1 || limit > kMaxBatches) {
      return absl::InvalidArgumentError(absl::StrCat(
          "limit is ", Quote(text), ", and must be from 1 to ", kMaxBatches));
    }
    request.set_limit(limit);
  }
  ASSIGN_OR_RETURN(const auto batches, source.Batches(request));
  return Json::Object({{"batches", Json::List(batches, report::BatchJson)}});
}

absl::StatusOr<http::Response> ServeBatch(Source& source,
                                          absl::string_view path,
                                          const Fields& query) {
  const auto [name, tail] = SplitFirstSegment(path);
  ASSIGN_OR_RETURN(const uint64_t batch, ParseBatchName(name));
  const auto [part, rest] = SplitFirstSegment(tail);
  if (tail.empty()) return Respond(BatchPageJson(source, batch));
  if (tail == "progress") return Respond(ProgressJson(source, batch));
  if (tail == "logs") {
    return Respond(LogsJson(source, batch, ValidUtf8(FieldOf(query, "job")),
                            FieldOf(query, "target")));
  }
  if (part == "flamegraphs") {
    ASSIGN_OR_RETURN(const uint64_t profile, ParseBatchName(rest));
    return ServeFlamegraph(source, batch, profile);
  }
  if (part != "artifacts") return NoSuchQuery();
  const auto [tree, file] = SplitFirstSegment(rest);
  if (file.empty()) {
    return Respond(ArtifactsJson(source, batch, std::string(tree)));
  }
  return ServeArtifact(source, batch, std::string(tree), std::string(file));
}

std::vector<std::string> AllFields(const Fields& query,
                                   absl::string_view name) {
  std::vector<std::string> values;
  for (const auto& [key, value] : query) {
    if (key == name) values.push_back(ValidUtf8(value));
  }
  return values;
}

absl::StatusOr<std::string> QueryHistory(const Project& project,
                                         absl::string_view path,
                                         const Fields& query) {
  const Branches branches = {project, AllFields(query, "branch")};
  if (path == "series") {
    std::optional<std::string> page;
    if (query.contains("page")) page = ValidUtf8(FieldOf(query, "page"));
    return SeriesText(branches, AllFields(query, "benchmark"), page);
  }
  if (path == "steps") return StepsText(branches);
  if (path == "runs") return RunsText(branches);
  if (path != "catalog") return NoSuchQuery();
  ASSIGN_OR_RETURN(Catalog catalog, ReadCatalog(branches));
  return std::move(catalog.json);
}

absl::StatusOr<Json> Accept(Authenticator& authenticator,
                            absl::string_view name,
                            const http::Request& request) {
  ASSIGN_OR_RETURN(const std::string cookie_value,
                   PassFromRequest(authenticator, request));
  // Guard against cross-site request forgery. A browser adds its cookie to a
  // form that any page posts, but even in an old browser only a page of this
  // origin can add a header.
  if (!absl::StartsWithIgnoreCase(FieldOf(request.headers, "authorization"),
                                  "Bearer ") &&
      !request.headers.contains("x-requested-with")) {
    return absl::PermissionDeniedError(
        "only the dashboard's own page may accept with a cookie; send a token "
        "as `Authorization: Bearer TOKEN`");
  }
  ASSIGN_OR_RETURN(const uint64_t id, ParseRegressionName(name));
  v1::AcceptRegressionsRequest acceptance;
  acceptance.add_ids(id);
  acceptance.set_reason(ValidUtf8(FieldOf(request.query, "reason")));
  ASSIGN_OR_RETURN(
      const auto accepted,
      authenticator.Accept(cookie_value, request.peer, acceptance));
  return Json::Object({{"regressions", Json::List(accepted.regressions(),
                                                  RegressionEntryJson)}});
}

}  // namespace

http::Response JsonResponse(const Json& json) {
  return {.content_type = kJsonType, .body = json.Dump(false)};
}

absl::StatusOr<http::Response> ServeApi(Source& source, absl::string_view path,
                                        const Fields& query) {
  const Project project = {source, FieldOf(query, "project")};
  if (Printable(project.name) != project.name) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(project.name), " cannot name a project, as it is not printable"));
  }
  if (path == "regressions") {
    return Respond(RegressionsJson(project, query.contains("all")));
  }
  if (absl::ConsumePrefix(&path, "regressions/")) {
    ASSIGN_OR_RETURN(const uint64_t id, ParseRegressionName(path));
    return Respond(RegressionPageJson(source, id));
  }
  if (path == "improvements") return Respond(ImprovementsJson(project));
  if (path == "lab") return Respond(LabJson(source, query));
  if (path == "batches") return Respond(BatchesJson(source, query));
  if (absl::ConsumePrefix(&path, "batches/")) {
    return ServeBatch(source, path, query);
  }
  if (path == "history/branches") {
    ASSIGN_OR_RETURN(const auto list,
                     source.Branches(project.Ask<v1::ListBranchesRequest>()));
    return JsonResponse(BranchesJson(list));
  }
  if (absl::ConsumePrefix(&path, "history/")) {
    http::Response response = {.content_type = kJsonType};
    ASSIGN_OR_RETURN(response.body, QueryHistory(project, path, query));
    return response;
  }
  return NoSuchQuery();
}

std::optional<absl::string_view> RegressionToAccept(absl::string_view path) {
  if (!absl::ConsumePrefix(&path, "/api/regressions/") ||
      !absl::ConsumeSuffix(&path, "/accept")) {
    return std::nullopt;
  }
  return path;
}

absl::StatusOr<http::Response> ServeAccept(Authenticator& authenticator,
                                           absl::string_view id,
                                           const http::Request& request) {
  return Respond(Accept(authenticator, id, request));
}

}  // namespace samerig::web
