// Describes this installation. Its files are found from the running program, so
// that the build folder, a package and an unpacked archive all work
// unconfigured.
#pragma once

#include <string>

#include "common/base/file.h"

namespace samerig {

// "0.1.0".
std::string Version();

// The folder that holds bin/, libexec/samerig/ and share/samerig/, for a
// program one level below it.
Path InstallPrefix();

}  // namespace samerig
