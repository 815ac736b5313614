// The coordinator's files that no job and no backup may hold.
#pragma once

#include <absl/status/statusor.h>

#include "common/base/file.h"
#include "common/secrets/vault.h"
#include "coordinator/service/server/options.h"

namespace samerig::server {

// Where the key to jobs' secrets is. With PostgreSQL that is by default in the
// blob folder, which is all that a standby is sure to share.
Path KeyFile(const Options& options);

// Makes the file if it is absent.
absl::StatusOr<secrets::Vault> OpenVault(const Path& key_file);

// Puts the keys of `from` at the front of the key file `to`, so that `to`
// decrypts with both sets and encrypts with the key that `from` used.
absl::Status CopyKeys(const Path& from, const Path& to);

// Lists the lab's existing files as private, so that agents running as this
// user hide them from jobs.
void HideFromJobs(const Options& options);

}  // namespace samerig::server
