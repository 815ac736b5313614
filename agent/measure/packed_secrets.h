// A secret in a compressed file cannot be masked, so such a file is searched,
// and dropped if it holds one.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <stop_token>

#include "common/base/file.h"
#include "common/secrets/redactor.h"

namespace samerig::measure {

// Searches `file` for secrets. It unpacks gzip, bzip2, xz, zstd, lz4, zip and
// tar, also within each other, and subtracts the unpacked bytes from `budget`.
// Any other file passes unread. An error says why the file must not be kept,
// worded to follow "since".
absl::Status CheckPackedFile(const Path& file,
                             const secrets::Redactor& redactor,
                             uint64_t& budget, const std::stop_token& stop);

}  // namespace samerig::measure
