#include "agent/daemon/attempt_host.h"

#include "agent/daemon/backoff.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/rpc/connection.h"
#include "common/transfer/transfer.h"
#include "samerig/v1/agent.grpc.pb.h"

namespace samerig::agentd {
namespace {

// An event recorded this soon after the attempt's start, or after a block was
// sent, waits for the next request. A very short job then costs one request and
// one commit, and sending seldom disturbs very short launches.
constexpr absl::Duration kGatherTime = absl::Milliseconds(50);

}  // namespace

absl::StatusOr<Path> AttemptHost::Fetch(const v1::Source& source) {
  const absl::Status status = RetryWhileTransient([&]() -> absl::Status {
    ASSIGN_OR_RETURN(auto pin, cache_.Fetch(source.tree(), *this, stop_));
    pins_.push_back(std::move(pin));
    return absl::OkStatus();
  });
  RETURN_IF_ERROR(
      Annotate(status, "cannot fetch " + Quote(source.description())));
  return *pins_.back();
}

absl::Status AttemptHost::Emit(const v1::Block& block) {
  v1::AttemptEvent event;
  *event.mutable_block() = block;
  return Record(std::move(event));
}

absl::Status AttemptHost::Emit(const v1::LogChunk& chunk) {
  v1::AttemptEvent event;
  *event.mutable_log() = chunk;
  return Record(std::move(event));
}

absl::StatusOr<v1::GetBaselinesResponse> AttemptHost::GetBaselines(
    const std::vector<v1::Baseline>& wanted) {
  v1::GetBaselinesRequest request;
  *request.mutable_id() = id_;
  request.mutable_wanted()->Add(wanted.begin(), wanted.end());
  v1::GetBaselinesResponse response;
  RETURN_IF_ERROR(RetryWhileTransient([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto stub, lab_.Stub<v1::AgentService>());
    grpc::ClientContext context;
    const std::stop_callback cancel(stop_, [&] { context.TryCancel(); });
    return lab_.Explain(stub->GetBaselines(&context, request, &response));
  }));
  return response;
}

absl::Status AttemptHost::Wait(absl::Duration duration) {
  return Pause(duration, stop_)
             ? absl::OkStatus()
             : absl::CancelledError("the attempt was stopped");
}

absl::StatusOr<std::string> AttemptHost::StoreArtifacts(const Path& folder) {
  ASSIGN_OR_RETURN(const files::LocalTree local, files::ScanFolder(folder));
  RETURN_IF_ERROR(RetryWhileTransient(
      [&] { return transfer::UploadTree(lab_, local, stop_).status(); }));
  return local.digest;
}

absl::StatusOr<v1::Tree> AttemptHost::Listing(const std::string& tree) {
  return transfer::DownloadListing(lab_, tree, stop_);
}

absl::Status AttemptHost::Blobs(const std::string& tree,
                                std::span<const std::string> digests,
                                const files::OlderVersions& older,
                                const Path& scratch, const Arrived& arrived) {
  if (!digests.empty())
    LogInfo("fetching %s of %s", Count(digests.size(), "file"),
            tree.substr(0, 12));
  return transfer::DownloadBlobs(lab_, tree, digests, scratch, arrived, stop_,
                                 older);
}

absl::Status AttemptHost::Record(v1::AttemptEvent event) {
  using Send = core::Agent::Send;
  const absl::Duration now = ReadClock().steady;
  const Send send = now - gathering_since_ < kGatherTime
                        ? Send::kWithNextRequest
                        : Send::kNow;
  if (send == Send::kNow && event.has_block()) gathering_since_ = now;
  agent_.Update(
      [&](core::Agent& agent) { agent.Record(id_, std::move(event), send); });
  return absl::OkStatus();
}

absl::Status AttemptHost::RetryWhileTransient(
    const std::function<absl::Status()>& call) const {
  Backoff backoff;
  absl::Status status = call();
  while (rpc::IsTransient(status) && Pause(backoff.Next(), stop_))
    status = call();
  return status;
}

}  // namespace samerig::agentd
