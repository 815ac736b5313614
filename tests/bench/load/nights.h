#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>

namespace samerig::bench {

// Fills an empty database, through the store's own commits, with nightly
// batches of 500 benchmarks until it holds `launches`.
absl::Status StoreNights(const std::string& location, int64_t launches);

}  // namespace samerig::bench
