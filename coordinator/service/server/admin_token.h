#pragma once

#include <absl/status/status.h>

#include "coordinator/service/server/services.h"

namespace samerig::server {

// Brings DIR/admin.token up to date with the lab's addresses and authority. If
// the file is absent, or its secret is unknown, a new token replaces the lost
// one. A revoked one stays revoked, with a warning, until the file is deleted.
absl::Status WriteAdminToken(Components& components);

}  // namespace samerig::server
