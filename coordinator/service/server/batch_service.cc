#include <absl/strings/str_cat.h>

#include <set>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/secrets/job_secrets.h"
#include "common/secrets/results.h"
#include "coordinator/service/history/aliases.h"
#include "coordinator/service/history/regressions.h"
#include "coordinator/service/server/services.h"

namespace samerig::server {
namespace {

// About how much one step of a stream reads.
constexpr size_t kStepBytes = 1 << 20;

absl::Status CheckTrees(store::BlobStore& blobs, const v1::BatchSpec& spec) {
  std::set<std::string> checked;
  for (const v1::JobSpec& job : spec.jobs()) {
    for (const std::string& tree : state::TreesOf(job)) {
      if (checked.insert(tree).second) RETURN_IF_ERROR(blobs.CheckTree(tree));
    }
  }
  return absl::OkStatus();
}

absl::Status SealSecrets(const secrets::Vault& vault, v1::BatchSpec& spec) {
  secrets::RedactBatch(secrets::RedactorOf(spec), spec);
  for (v1::JobSpec& job : *spec.mutable_jobs()) {
    if (!job.lost_secrets().empty())
      return absl::FailedPreconditionError(secrets::DescribeLost(job));
    vault.Seal(job);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::SubmitResponse> Submit(Components& components,
                                          const Caller& caller,
                                          v1::SubmitRequest request) {
  v1::BatchSpec& spec = *request.mutable_spec();
  spec.clear_aliases();
  spec.set_project(request.project());
  RETURN_IF_ERROR(state::ValidateBatch(spec));
  RETURN_IF_ERROR(SealSecrets(components.vault, spec));
  spec.set_work_digest(spec.key().empty() ? "" : state::WorkDigest(spec));
  RETURN_IF_ERROR(CheckTrees(components.blobs, spec));
  ASSIGN_OR_RETURN(
      auto aliases,
      history::ListAliases(components.store.database(), spec.project()));
  spec.mutable_aliases()->swap(*aliases.mutable_aliases());

  const int jobs = spec.jobs_size();
  state::PreparedBatch prepared(std::move(spec));
  v1::SubmitResponse response;
  RETURN_IF_ERROR(components.engine.Commit([&](state::Lab& lab,
                                               Now now) -> absl::Status {
    ASSIGN_OR_RETURN(response, lab.Submit(caller.token.name(), prepared, now));
    components.engine.Audit(
        caller, "Submit",
        absl::StrCat(BatchName(response.batch().id()), ", ",
                     response.repeated() ? "again" : Count(jobs, "job")));
    return absl::OkStatus();
  }));
  if (response.batch().outcome() != v1::OUTCOME_RUNNING) {
    ASSIGN_OR_RETURN(*response.mutable_batch(),
                     components.store.ReadBatch(response.batch().id()));
  }
  return response;
}

absl::StatusOr<v1::CancelResponse> Cancel(Components& components,
                                          const Caller& caller,
                                          const v1::CancelRequest& request) {
  const std::string name = BatchName(request.batch());
  ASSIGN_OR_RETURN(const v1::Batch batch,
                   components.store.ReadBatch(request.batch()));
  if (!Controls(caller, batch)) {
    return absl::PermissionDeniedError(
        absl::StrCat("permission denied: ", name, " belongs to ", batch.owner(),
                     ", and only its owner or an admin may cancel it"));
  }
  RETURN_IF_ERROR(components.engine.Commit([&](state::Lab& lab, Now now) {
    if (lab.Cancel(batch.id(), "cancelled by " + caller.token.name(), now)) {
      components.engine.Audit(caller, "Cancel", name);
    }
    return absl::OkStatus();
  }));
  v1::CancelResponse response;
  ASSIGN_OR_RETURN(*response.mutable_batch(),
                   components.store.ReadBatch(batch.id()));
  return response;
}

absl::StatusOr<v1::ListBatchesResponse> ListBatches(
    Components& components, const Caller&,
    const v1::ListBatchesRequest& request) {
  ASSIGN_OR_RETURN(auto batches, components.store.ListBatches(request));
  v1::ListBatchesResponse response;
  for (v1::Batch& batch : batches) *response.add_batches() = std::move(batch);
  return response;
}

// Returns an unfinished batch's progress, once that is on disk. nullopt means
// that the batch's end is in the store, or that there is no such batch.
absl::StatusOr<std::optional<v1::WatchResponse>> Progress(
    Components& components, uint64_t batch) {
  std::optional<v1::WatchResponse> progress;
  RETURN_IF_ERROR(components.engine.Commit([&](state::Lab& lab, Now now) {
    progress = lab.Progress(batch, now);
    return absl::OkStatus();
  }));
  return progress;
}

absl::StatusOr<Source> Watch(Components& components, const Caller&,
                             const v1::WatchRequest& request) {
  return [&components,
          batch = request.batch()](StreamStep& output) -> absl::Status {
    ASSIGN_OR_RETURN(auto progress, Progress(components, batch));
    if (!progress) {
      ASSIGN_OR_RETURN(*progress.emplace().mutable_batch(),
                       components.store.ReadBatch(batch));
      output.last = true;
    }
    output.Add(*progress);
    output.await_batch = batch;
    return absl::OkStatus();
  };
}

absl::StatusOr<Source> GetReport(Components& components, const Caller& caller,
                                 const v1::GetReportRequest& request) {
  // The batch is read before its jobs, so that a batch shown as ended has the
  // final state of every job.
  v1::GetReportResponse next;
  ASSIGN_OR_RETURN(*next.mutable_report(),
                   ReadReportHead(components, request.batch()));
  const bool controls = Controls(caller, next.report().batch());
  return [&components, request, next, controls,
          after = uint64_t{0}](StreamStep& output) mutable -> absl::Status {
    ASSIGN_OR_RETURN(auto jobs, components.store.ReadJobs(
                                    request.batch(), request.with_blocks(),
                                    after, kStepBytes, request.benchmark()));
    for (v1::Job& job : jobs) {
      after = job.id();
      history::ShowBaseline(job);
      ShowSecrets(components, controls, *job.mutable_spec());
      *next.mutable_report()->add_jobs() = std::move(job);
    }
    if (next.has_report()) output.Add(next);
    next.Clear();
    output.last = jobs.empty();
    return absl::OkStatus();
  };
}

absl::StatusOr<Source> ReadLogs(Components& components, const Caller&,
                                const v1::ReadLogsRequest& request) {
  return [&components, request, cursor = store::LogCursor()](
             StreamStep& output) mutable -> absl::Status {
    // Check for the end before reading, so that no log written just before the
    // end is missed.
    std::optional<v1::WatchResponse> running;
    if (request.follow()) {
      ASSIGN_OR_RETURN(running, Progress(components, request.batch()));
    }
    ASSIGN_OR_RETURN(const auto pieces,
                     components.store.ReadLogs(request, cursor, kStepBytes));
    for (const v1::ReadLogsResponse& piece : pieces) output.Add(piece);
    output.last = pieces.empty() && !running;
    if (pieces.empty()) output.await_batch = request.batch();
    return absl::OkStatus();
  };
}

absl::StatusOr<v1::WhyResponse> Why(Components& components, const Caller&,
                                    const v1::WhyRequest& request) {
  ASSIGN_OR_RETURN(v1::WhyResponse response,
                   components.engine.Ask([&](const state::Lab& lab, Now now) {
                     return lab.Why(request.batch(), now);
                   }));
  if (response.waiting().empty() && request.batch() != 0) {
    RETURN_IF_ERROR(components.store.ReadBatch(request.batch()).status());
  }
  return response;
}

}  // namespace

bool Controls(const Caller& caller, const v1::Batch& batch) {
  return caller.token.role() == v1::ROLE_ADMIN ||
         (caller.token.role() == v1::ROLE_SUBMITTER &&
          caller.token.name() == batch.owner());
}

void ShowSecrets(Components& components, bool controls, v1::JobSpec& job) {
  if (controls) {
    components.vault.Unseal(job);
  } else {
    secrets::MaskSecrets(job);
  }
}

absl::StatusOr<v1::Report> ReadReportHead(Components& components,
                                          uint64_t batch) {
  v1::Report report;
  ASSIGN_OR_RETURN(*report.mutable_batch(), components.store.ReadBatch(batch));
  RETURN_IF_ERROR(history::AddToReport(components.store.database(), report));
  report.set_dashboard_url(components.dashboard_url);
  return report;
}

void AddBatchService(Router& router, Components& components) {
  router.Unary<v1::SubmitRequest>(With(components, Submit));
  router.Unary<v1::CancelRequest>(With(components, Cancel));
  router.Unary<v1::ListBatchesRequest>(With(components, ListBatches));
  router.Stream<v1::WatchRequest>(With(components, Watch));
  router.Stream<v1::GetReportRequest>(With(components, GetReport));
  router.Stream<v1::ReadLogsRequest>(With(components, ReadLogs));
  router.Unary<v1::WhyRequest>(With(components, Why));
}

}  // namespace samerig::server
