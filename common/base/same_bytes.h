#pragma once

#include <absl/status/statusor.h>

#include "common/base/file.h"

namespace samerig {

// Whether two newly opened files hold the same bytes. False if either could not
// be opened or read.
bool SameBytes(const absl::StatusOr<Fd>& one, const absl::StatusOr<Fd>& other);

}  // namespace samerig
