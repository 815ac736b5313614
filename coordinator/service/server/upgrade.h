#pragma once

#include <absl/status/status.h>

#include "common/base/file.h"
#include "common/secrets/vault.h"
#include "coordinator/service/store/blob_store.h"
#include "coordinator/service/store/store.h"

namespace samerig::server {

// Upgrades what an earlier release stored, and warns if the store was last used
// with a key that `key_file` lacks. `store` must be the leader. If the work is
// interrupted, the next call finishes it.
absl::Status UpgradeStore(store::Store& store, store::BlobStore& blobs,
                          const secrets::Vault& vault, const Path& key_file);

}  // namespace samerig::server
