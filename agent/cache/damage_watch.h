#pragma once

#include <deque>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "samerig/v1/files.pb.h"

namespace samerig::cache {

// Watches the most recently used trees for writes, so that their files need not
// be checked before each job. It takes one inotify watch for each folder, and
// at most half of the user's watches. Not thread-safe.
class DamageWatch {
 public:
  // The trees' files are links to those in `blobs`.
  explicit DamageWatch(Path blobs);

  // Starts to watch a tree that is known to be intact, if there is room.
  void Add(const v1::Tree& tree, const Path& root);
  void Remove(const Path& root);
  // Whether `root` is watched, and nothing has been written to any tree since
  // it was added. Trees share files, so one write puts them all in doubt.
  bool IsKnownIntact(const Path& root);
  void ForgetAll();

 private:
  struct Watched {
    Path root;
    std::vector<int> watches;
  };

  bool SawWrites() const;
  void Unwatch(const Watched& watched);

  const Path blobs_;
  size_t most_ = 0;
  size_t used_ = 0;
  Fd events_;
  bool written_ = false;
  // The least recently used first.
  std::deque<Watched> trees_;
};

}  // namespace samerig::cache
