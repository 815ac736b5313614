#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "common/base/text.h"
#include "coordinator/service/server/services.h"
#include "coordinator/service/server/transfers.h"

namespace samerig::server {
namespace {

absl::StatusOr<v1::FindMissingResponse> FindMissing(
    Components& components, const Caller& caller,
    const v1::FindMissingRequest& request) {
  const std::vector<std::string> digests(request.digests().begin(),
                                         request.digests().end());
  ASSIGN_OR_RETURN(const auto missing, components.blobs.FindMissing(digests));
  v1::FindMissingResponse response;
  response.mutable_digests()->Add(missing.begin(), missing.end());
  if (request.tree().empty()) return response;
  // Applying a patch reads its base tree, which an agent may not be allowed to
  // read.
  const bool patched =
      request.has_patch() && caller.token.role() != v1::ROLE_AGENT;
  response.set_whole(
      (patched ? components.blobs.PatchTree(request.tree(), request.patch())
               : components.blobs.CheckTree(request.tree()))
          .ok());
  return response;
}

absl::Status CheckMayRead(Components& components, const Caller& caller,
                          const v1::DownloadRequest& request) {
  if (caller.token.role() == v1::ROLE_AGENT) {
    RETURN_IF_ERROR(components.engine.Read([&](state::Lab& lab, Now) {
      if (lab.MayRead(caller.token.machine(), request.tree()) ||
          components.lent_baselines.MayRead(lab, caller.token.machine(),
                                            request.tree())) {
        return absl::OkStatus();
      }
      return absl::PermissionDeniedError(absl::StrCat(
          "permission denied: no job that ", caller.token.machine(),
          " holds reads the tree ", Quote(request.tree())));
    }));
  }
  absl::flat_hash_set<absl::string_view> not_in_tree(request.digests().begin(),
                                                     request.digests().end());
  not_in_tree.erase(request.tree());
  RETURN_IF_ERROR(components.blobs.VisitTree(
      request.tree(), [&](const v1::Tree::Entry& entry) {
        if (entry.kind() == v1::Tree::Entry::KIND_FILE)
          not_in_tree.erase(entry.digest());
      }));
  for (const std::string& digest : request.digests()) {
    if (!not_in_tree.contains(digest)) continue;
    return absl::PermissionDeniedError(
        absl::StrCat("permission denied: the blob ", Quote(digest),
                     " is not in the tree ", request.tree()));
  }
  return absl::OkStatus();
}

}  // namespace

void AddFileService(Router& router, Components& components) {
  router.Unary<v1::FindMissingRequest>(With(components, FindMissing));
  const auto transfers = std::make_shared<Transfers>(
      components.blobs, components.transfers,
      TransferLimits{.max_upload_bytes = components.options.max_upload_bytes});
  router.Add(v1::UploadRequest::descriptor(),
             [transfers](const auto& call) { transfers->Upload(call); });
  router.Open(
      v1::DownloadRequest::descriptor(), &components.transfers,
      [transfers, &components](const std::shared_ptr<Call>& call,
                               const std::string& bytes) -> absl::Status {
        v1::DownloadRequest request;
        RETURN_IF_ERROR(Parse(bytes, request));
        RETURN_IF_ERROR(CheckMayRead(components, call->caller(), request));
        transfers->Download(call, std::move(request));
        return absl::OkStatus();
      });
}

}  // namespace samerig::server
