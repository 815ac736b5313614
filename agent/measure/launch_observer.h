// Observes what one launch loads and opens. It slows that launch, so it suits
// only one that is not measured.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/isolation/view.h"
#include "agent/measure/side.h"

namespace samerig::measure {

// What one launch used.
struct UsedFiles {
  // The libraries and programs that the loader named, outside the build.
  std::set<std::string> outside;
  // The files of the build that were run, loaded or opened, relative to it.
  std::set<std::string> inside;
  // The files that were opened in a twin of the build. Each key is the path
  // that the file would have in the build.
  std::multimap<Path, isolation::Twin> in_twins;
  // The loader was traced. If not, `outside` is empty.
  bool traced = false;
  // Every open was seen. If not, `inside` may hold only libraries and programs.
  bool saw_all_opens = false;
};

class LaunchObserver {
 public:
  // Adds to `env` what the launch needs for the loader's trace.
  LaunchObserver(Side& side, Environment& env);

  // Also watches the build's files, and those of the same paths in `twins`.
  absl::Status Watch(std::vector<isolation::Twin> twins, int most_folders);

  absl::StatusOr<UsedFiles> End();

 private:
  // `path` relative to the build, if it lies in the build.
  std::optional<Path> InBuild(const Path& path) const;
  void ReadTrace(absl::string_view trace, UsedFiles& loaded) const;

  Side& side_;
  bool traced_;
  // Every path at which the side finds its own build, the longest first.
  std::vector<Path> own_paths_;
  std::vector<isolation::Twin> twins_;
  std::optional<isolation::ReadWatch> opens_;
};

// The first entry of the side's LD_PRELOAD that was not loaded, if any.
std::optional<std::string> IgnoredPreload(const Side& side,
                                          const UsedFiles& loaded);

// Whether one of `paths` ends in `name`.
bool HoldsName(const std::set<std::string>& paths, const Path& name);

// For AttemptOutcome: valid UTF-8, the build's files first, and bounded.
std::vector<std::string> ListUsedFiles(const UsedFiles& loaded);

}  // namespace samerig::measure
