#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/base/file.h"

namespace samerig::files {

// A smaller file travels whole: a delta would save less than it costs.
inline constexpr uint64_t kMinDeltaBytes = 16 << 10;
// The largest reference for a delta. The coordinator has to unpack it on disk.
inline constexpr uint64_t kMaxReferenceBytes = uint64_t{32} << 30;
inline constexpr size_t kMaxDeltasACall = 20'000;

// A file on this machine that a wanted one probably resembles. It may have been
// damaged or removed since it had this digest.
struct OlderVersion {
  std::string digest;
  Path file;
};

// By the digest of the wanted file.
using OlderVersions = std::map<std::string, OlderVersion>;

}  // namespace samerig::files
