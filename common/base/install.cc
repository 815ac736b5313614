#include "common/base/install.h"

namespace samerig {

std::string Version() { return SAMERIG_VERSION; }

Path InstallPrefix() {
  return std::filesystem::read_symlink("/proc/self/exe")
      .parent_path()
      .parent_path();
}

}  // namespace samerig
