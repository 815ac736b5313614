#pragma once

#include <absl/time/time.h>

#include <deque>
#include <memory>
#include <mutex>

#include "common/base/file.h"

namespace samerig::measure {

class BuildIndex;

// Keeps the indexes of the stored builds last used, as the next job most likely
// has the same. Thread-safe.
class BuildIndexes {
 public:
  // The index of `root`, whose contents may change only if the folder is made
  // anew.
  std::shared_ptr<const BuildIndex> Of(const Path& root);

 private:
  struct Kept {
    // The root's path and change time.
    std::pair<Path, absl::Time> key;
    std::shared_ptr<const BuildIndex> index;
  };

  std::mutex mutex_;
  // The least recently used first.
  std::deque<Kept> kept_;
};

}  // namespace samerig::measure
