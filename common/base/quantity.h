// Numbers as people type and read them. A parser takes the whole text or fails.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include <cstdint>
#include <string>

namespace samerig {

// A finite decimal number, with an optional sign and exponent. No commas.
absl::StatusOr<double> ParseNumber(absl::string_view text);
// "90s", "1h30m", "1.5 min", "30d". Only 0 may go without a unit.
absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text);
// "16GiB", "1.5 GB", "512M" (binary, as in Slurm and Docker), "4096".
absl::StatusOr<uint64_t> ParseBytes(absl::string_view text);

// "850 ms", "12.5 s", "3m 20s", "2h 5m", "3d 4h".
std::string HumanDuration(absl::Duration duration);
// "512 B", "1.5 GiB".
std::string FormatBytes(uint64_t bytes);
// "2025-08-04T01:59:20Z".
std::string FormatTime(int64_t unix_ms);

}  // namespace samerig
