#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <cstdint>
#include <string>

namespace samerig {

// "b17".
std::string BatchName(uint64_t batch);
// Reads "b17" or "17".
absl::StatusOr<uint64_t> ParseBatchName(absl::string_view name);

// Both are cryptographically secure.
std::string RandomHex(size_t bytes);
uint64_t RandomSeed();

}  // namespace samerig
