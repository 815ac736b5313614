#include "coordinator/service/server/view.h"

#include "common/files/compression.h"
#include "common/secrets/job_secrets.h"
#include "coordinator/service/history/aliases.h"
#include "coordinator/service/history/branches.h"
#include "coordinator/service/history/query.h"
#include "coordinator/service/history/regressions.h"

namespace samerig::server {
namespace {

constexpr size_t kLogStepBytes = 1 << 20;
constexpr char kAccept[] = "HistoryService.AcceptRegressions";

class View : public web::LabView {
 public:
  View(Components& components, const server::Metrics& metrics,
       const Certificates& certificates)
      : components_(components),
        metrics_(metrics),
        certificates_(certificates) {}

  // Takes a whole token or its secret alone.
  std::string CookieValueFor(const std::string& token) override {
    const absl::StatusOr<rpc::Token> whole = rpc::ParseToken(token);
    return access::Keyring::Hash(whole.ok() ? whole->secret : token);
  }

  absl::StatusOr<web::Reader> CheckCookieValue(
      const std::string& cookie_value) override {
    ASSIGN_OR_RETURN(
        const v1::TokenInfo token,
        components_.keyring.Check(cookie_value, ReadClock().unix_ms));
    RETURN_IF_ERROR(access::Authorize(token, "BatchService.GetReport"));
    web::Reader reader = {.name = token.name(),
                          .may_accept = access::Authorize(token, kAccept).ok()};
    if (!token.project().empty()) reader.project = token.project();
    return reader;
  }

  absl::StatusOr<v1::AcceptRegressionsResponse> Accept(
      const std::string& cookie_value, const std::string& peer,
      const v1::AcceptRegressionsRequest& request) override {
    const Caller caller = {
        components_.keyring.Find(cookie_value).value_or(v1::TokenInfo()),
        cookie_value, peer};
    absl::Status allowed =
        components_.keyring.Check(cookie_value, ReadClock().unix_ms).status();
    allowed.Update(access::Authorize(caller.token, kAccept));
    if (allowed.ok()) return AcceptRegressions(components_, caller, request);
    components_.engine.Audit(caller, "AcceptRegressions",
                             std::string(allowed.message()), /*denied=*/true);
    return allowed;
  }

  absl::StatusOr<std::vector<v1::Machine>> Machines() override {
    return ReadMachines(components_, "");
  }

  absl::StatusOr<v1::WhyResponse> Why(uint64_t batch) override {
    return components_.engine.Ask(
        [&](const state::Lab& lab, Now now) { return lab.Why(batch, now); });
  }

  absl::StatusOr<std::vector<v1::Batch>> Batches(
      const v1::ListBatchesRequest& request) override {
    return components_.store.ListBatches(request);
  }

  absl::StatusOr<v1::WatchResponse> Progress(uint64_t batch) override {
    ASSIGN_OR_RETURN(
        std::optional<v1::WatchResponse> progress,
        components_.engine.Ask([&](const state::Lab& lab, Now now) {
          return lab.Progress(batch, now);
        }));
    if (!progress) {
      ASSIGN_OR_RETURN(*progress.emplace().mutable_batch(),
                       components_.store.ReadBatch(batch));
    }
    return *std::move(progress);
  }

  absl::StatusOr<v1::Report> Report(uint64_t batch) override {
    ASSIGN_OR_RETURN(v1::Report report, components_.store.ReadReport(
                                            batch, /*with_blocks=*/false));
    RETURN_IF_ERROR(history::AddToReport(components_.store.database(), report));
    report.set_dashboard_url(components_.dashboard_url);
    for (v1::Job& job : *report.mutable_jobs()) {
      history::ShowBaseline(job);
      secrets::MaskSecrets(*job.mutable_spec());
    }
    return report;
  }

  absl::Status Logs(const v1::ReadLogsRequest& request, LogSink sink) override {
    store::LogCursor cursor;
    do {
      ASSIGN_OR_RETURN(const auto pieces, components_.store.ReadLogs(
                                              request, cursor, kLogStepBytes));
      for (const v1::ReadLogsResponse& piece : pieces) sink(piece);
    } while (!cursor.pending.empty());
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Tree> Tree(const std::string& digest) override {
    return components_.blobs.ReadTree(digest);
  }

  absl::StatusOr<std::string> File(const std::string& /*tree*/,
                                   const std::string& digest) override {
    ASSIGN_OR_RETURN(const auto reader, components_.blobs.NewReader(digest));
    std::string content;
    files::Decompressor decompressor;
    for (v1::Chunk chunk; !chunk.last();) {
      ASSIGN_OR_RETURN(chunk, reader->Next());
      RETURN_IF_ERROR(
          decompressor.Add(chunk.data(), [&](absl::string_view bytes) {
            absl::StrAppend(&content, bytes);
            return absl::OkStatus();
          }));
    }
    return content;
  }

  absl::StatusOr<v1::ReadHistoryResponse> History(
      const v1::ReadHistoryRequest& request) override {
    return history::ReadHistory(components_.store.database(), request);
  }

  absl::StatusOr<v1::ListBranchesResponse> Branches(
      const v1::ListBranchesRequest& request) override {
    return history::ListBranches(components_.store.database(), request);
  }

  absl::StatusOr<v1::ListAliasesResponse> Aliases(
      const v1::ListAliasesRequest& request) override {
    return history::ListAliases(components_.store.database(),
                                request.project());
  }

  absl::StatusOr<v1::ListProjectsResponse> Projects() override {
    return history::ListProjects(components_.store.database());
  }

  absl::StatusOr<v1::ListRegressionsResponse> Regressions(
      const v1::ListRegressionsRequest& request) override {
    return history::ListRegressions(components_.store.database(), request);
  }

  absl::StatusOr<v1::Regression> Regression(uint64_t id) override {
    ASSIGN_OR_RETURN(const auto found,
                     history::GetRegression(components_.store.database(), id));
    return found.regression();
  }

  absl::StatusOr<v1::ListImprovementsResponse> Improvements(
      const v1::ListImprovementsRequest& request) override {
    return history::ListImprovements(components_.store.database(), request);
  }

  absl::Status Health() override { return components_.engine.Health(); }

  std::string Metrics() override {
    const auto gauges = components_.engine.Ask(
        [](const state::Lab& lab, Now now) { return lab.ReadGauges(now); });
    if (!gauges.ok()) return "";
    std::error_code error;
    const auto space = std::filesystem::space(components_.options.blobs, error);
    return metrics_.Scrape(
        {.lab = *gauges,
         .store_works = Health().ok(),
         .certificate_expiry_seconds = certificates_.expiry_seconds(),
         .free_bytes = error ? 0 : space.available});
  }

 private:
  Components& components_;
  const server::Metrics& metrics_;
  const Certificates& certificates_;
};

}  // namespace

std::unique_ptr<web::LabView> MakeView(Components& components,
                                       const Metrics& metrics,
                                       const Certificates& certificates) {
  return std::make_unique<View>(components, metrics, certificates);
}

}  // namespace samerig::server
