// Checks that the right code ran. An absolute RPATH can make the candidate load
// the base's library, and the loader ignores an LD_PRELOAD that it cannot find.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/isolation/view.h"
#include "agent/measure/side.h"

namespace samerig::measure {

// What one launch used.
struct Loaded {
  // The libraries and programs that the loader named, outside the build.
  std::set<std::string> outside;
  // The files of the build that were run, loaded or read, relative to it.
  std::set<std::string> inside;
  // Otherwise `inside` holds only libraries and programs.
  bool saw_all_reads = false;
};

// Observes one launch. It slows that launch, so it suits only a warm-up.
class Witness {
 public:
  // Adds to `env` what the launch needs. Watching the build's files costs a
  // walk of it, and is needed only by RanTheSameCode.
  static absl::StatusOr<Witness> Begin(Side& side, bool watch_reads,
                                       Environment& env);
  absl::StatusOr<Loaded> End();

 private:
  explicit Witness(Side& side) : side_(&side) {}

  Side* side_;
  std::optional<isolation::ReadWatch> reads_;
};

// The first entry of the side's LD_PRELOAD that was not loaded, if any.
std::optional<std::string> IgnoredPreload(const Side& side,
                                          const Loaded& loaded);

// A warning for each library that came from outside a build that has its own.
std::vector<std::string> ShadowedLibraries(const Side& side,
                                           const Loaded& loaded);

// True only if both are known to have used the same files with the same bytes.
bool RanTheSameCode(const Side& base, const Loaded& base_loaded,
                    const Side& candidate, const Loaded& candidate_loaded);

// For AttemptOutcome: valid UTF-8, the build's files first, and bounded.
std::vector<std::string> ListLoaded(const Loaded& loaded);

}  // namespace samerig::measure
