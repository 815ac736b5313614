// What pip has installed into the Python environments that a command names.
// Unless it is in the build, such an environment is the same for both sides.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/measure/build_index.h"
#include "common/base/file.h"

namespace samerig::measure {

// The folders of `build` whose packages and modules `pip install` would copy
// into site-packages, such as `src`. Its top is the empty path.
std::set<Path> SourceFolders(const BuildIndex& build);

// The `bin` folders of the environments that the build's scripts and links lead
// to, one on each line.
std::string EnvironmentsNamedIn(const BuildIndex& build);

// The absolute folders of each `PYTHONPATH=...` in `text`.
std::set<Path> PythonPathsIn(const std::string& text);

// The functions below look at each environment whose `bin` folder `text` names.

// Their site-packages folders, without links in the paths.
std::set<Path> PackageFolders(const std::string& text);

// The text of the files that lead an import to an editable install's sources.
std::string EditableInstallMetadata(const std::string& text);

// A package that was copied from a folder, as by `pip install .`.
struct InstalledCopy {
  Path source;
  // Such as .venv/lib/python3.11/site-packages, and its modules within that.
  Path packages;
  std::set<Path> modules;
};
std::vector<InstalledCopy> InstalledCopies(const std::string& text);

}  // namespace samerig::measure
