#include "coordinator/service/server/upgrade.h"

#include <absl/algorithm/container.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "coordinator/service/history/commit.h"
#include "coordinator/service/store/clear_secrets.h"
#include "coordinator/service/store/upkeep.h"

namespace samerig::server {
namespace {

// This setting names the key that the lab last encrypted with. Until it is
// written, the store may hold secrets in the clear.
constexpr char kKeySetting[] = "secrets_key";

absl::Status EraseTraces(store::Store& store, store::BlobStore& blobs) {
  sql::Database& database = store.database();
  // History was rebuilt with redacted labels, so drop the old labels, which may
  // hold secrets.
  RETURN_IF_ERROR(database.Write([](sql::Transaction& transaction) {
    transaction.Run(
        "DELETE FROM benchmarks WHERE id NOT IN (SELECT benchmark FROM "
        "series)");
    return absl::OkStatus();
  }));
  // Delete the unredacted artifacts. No upload is under way, so a time in the
  // future safely skips the grace period for new files.
  const absl::Duration ever = absl::InfiniteDuration();
  const int64_t tomorrow_ms =
      ReadClock().unix_ms + absl::ToInt64Milliseconds(absl::Hours(24));
  RETURN_IF_ERROR(store::CollectGarbage(store, blobs, {ever, ever}, tomorrow_ms,
                                        /*dry_run=*/false)
                      .status());
  return database.Compact();
}

}  // namespace

absl::Status UpgradeStore(store::Store& store, store::BlobStore& blobs,
                          const secrets::Vault& vault, const Path& key_file) {
  const absl::StatusOr<std::string> last = store.ReadSetting(kKeySetting);
  bool had_secrets = false;
  if (absl::IsNotFound(last.status())) {
    ASSIGN_OR_RETURN(had_secrets,
                     store::SealClearSecrets(store.database(), blobs, vault));
  } else {
    RETURN_IF_ERROR(last.status());
  }
  RETURN_IF_ERROR(history::Upgrade(store, ReadClock().unix_ms));
  if (had_secrets) {
    RETURN_IF_ERROR(
        Annotate(EraseTraces(store, blobs),
                 "cannot erase the secrets that were in the clear"));
    LogInfo("encrypted the stored secrets; older backups still hold them");
  }

  const std::vector<std::string> names = vault.KeyNames();
  if (last.ok() && *last == names.front()) return absl::OkStatus();
  if (last.ok() && !absl::c_linear_search(names, *last)) {
    LogWarning(
        "%s lacks the key that this lab last used, so its earlier jobs have "
        "lost their secrets; add the lines of the old secrets.key to it, and "
        "restart",
        key_file.native());
  }
  return store.WriteSetting(kKeySetting, names.front());
}

}  // namespace samerig::server
