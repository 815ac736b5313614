// `samerig backup` and `samerig gc`.
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <atomic>

#include "common/base/quantity.h"
#include "coordinator/service/history/forget_builds.h"
#include "coordinator/service/server/services.h"
#include "coordinator/service/store/upkeep.h"

namespace samerig::server {
namespace {

// A backup keeps `gc` from freeing the blobs it has yet to send, so it is ended
// if its client reads nothing for this long.
constexpr absl::Duration kLongestStall = absl::Minutes(10);

absl::Status Backup(Components& components, std::atomic<int>& running,
                    Call& call, const std::string& bytes) {
  v1::BackupRequest request;
  RETURN_IF_ERROR(Parse(bytes, request));
  const absl::Cleanup leave = [&] { --running; };
  if (++running > kMaxBackups) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kMaxBackups,
                     " backups are being taken already, which is the limit; "
                     "try again when one has ended"));
  }
  components.engine.Audit(call.caller(), "Backup", "");
  RETURN_IF_ERROR(store::WriteBackup(
      components.store, components.blobs, components.options.data,
      [&](absl::string_view data) {
        v1::BackupResponse part;
        part.set_data(data.data(), data.size());
        return WriteAndWait(call, part.SerializeAsString(), kLongestStall);
      }));
  call.Finish(absl::OkStatus());
  return absl::OkStatus();
}

absl::StatusOr<v1::CollectGarbageResponse> CollectOnRequest(
    Components& components, const Caller& caller,
    const v1::CollectGarbageRequest& request) {
  // False for NaN too.
  const bool valid =
      request.keep_builds_seconds() >= 0 && request.keep_logs_seconds() >= 0;
  if (!valid) {
    return absl::InvalidArgumentError("a time to keep must be 0 or more");
  }
  store::Retention retention = components.options.retention;
  if (request.has_keep_builds_seconds()) {
    retention.builds = absl::Seconds(request.keep_builds_seconds());
  }
  if (request.has_keep_logs_seconds()) {
    retention.logs = absl::Seconds(request.keep_logs_seconds());
  }
  ASSIGN_OR_RETURN(auto response,
                   CollectGarbage(components, retention, request.dry_run()));
  if (!request.dry_run()) {
    components.engine.Audit(caller, "CollectGarbage",
                            FormatBytes(response.bytes()));
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    Components& components, const store::Retention& retention, bool dry_run) {
  ASSIGN_OR_RETURN(auto dropped, store::CollectGarbage(
                                     components.store, components.blobs,
                                     retention, ReadClock().unix_ms, dry_run));
  if (!dry_run)
    RETURN_IF_ERROR(history::ForgetBuilds(components.store.database()));
  return dropped;
}

void AddUpkeepService(Router& router, Components& components) {
  router.Open(v1::BackupRequest::descriptor(), &components.backups,
              [&components, running = std::make_shared<std::atomic<int>>()](
                  const std::shared_ptr<Call>& call, const std::string& bytes) {
                return Backup(components, *running, *call, bytes);
              });
  router.Unary<v1::CollectGarbageRequest>(With(components, CollectOnRequest),
                                          &components.upkeep);
}

}  // namespace samerig::server
