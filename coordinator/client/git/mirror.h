// A private copy of the user's working tree, to build in.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "common/base/file.h"

namespace samerig::cli {

struct Mirror {
  // The user's checkout, which is only read.
  Path origin;
  Path folder;
  // The file that records what was copied. It lies outside `folder`.
  Path record;
  // Folders of `origin` whose untracked files are not copied.
  std::vector<Path> not_sources;
};

// Brings the copy up to date with the tracked files, submodules included, and
// with the untracked files that are neither ignored nor build products. What
// earlier builds left in the copy stays if CanBuildOnTop allows, and only
// changed sources get a newer date than that. Returns whether the sources
// differ from HEAD.
absl::StatusOr<bool> UpdateMirror(const Mirror& mirror);

// Call it when a build in the copy has ended.
void MarkBuilt(const Mirror& mirror);

}  // namespace samerig::cli
