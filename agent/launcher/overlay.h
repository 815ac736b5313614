#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "agent/launcher/system.h"

namespace samerig::launcher {

// `layers` are the upper folder, the work folder and the lower folders.
void MountOverlay(const std::deque<Descriptor>& layers,
                  const std::string& target);

// An overlay caches each lookup, including failed ones, and keeps the files
// that it found in use. This drops that cache for an overlay in the current
// mount namespace.
void ForgetNames(const std::string& overlay);

// Keeps overlays up to date with lower folders that the host goes on changing.
class LiveOverlays {
 public:
  // `path` is an overlay in the current mount namespace, and must be up to
  // date.
  void Add(const std::string& path);
  // Call it often, in that namespace. It acts a few times a second at most, and
  // takes no more than a thousandth of the time.
  void KeepUpToDate();

 private:
  std::vector<Descriptor> overlays_;
  int64_t due_ns_ = 0;
};

}  // namespace samerig::launcher
