// When a build may start from what an earlier build left in its checkout.
#pragma once

#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::cli {

// How the sources differ from those of the earlier build.
struct SourceChanges {
  // Changed or new, relative to the checkout.
  std::vector<std::string> edited;
  bool any_removed = false;
};

// What checking `commit` out in `checkout` would change.
SourceChanges ChangesUpTo(const std::string& commit, const Path& checkout);

// `checkout` must have the new sources already.
//
// A hand-written Makefile or setup.py compares only the dates of the files that
// it lists. It misses new flags, a header that it does not list and a source
// that is gone, and would leave old code to be measured. CMake, Meson and Cargo
// track all three, but the first two keep an option's old default.
bool CanBuildOnTop(const Path& checkout, const SourceChanges& changes);

}  // namespace samerig::cli
