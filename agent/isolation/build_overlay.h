#pragma once

#include <absl/status/statusor.h>
#include <sys/stat.h>

#include <memory>

#include "agent/isolation/launcher.h"

namespace samerig::isolation {

// The overlay through which one view sees a stored build. Mounting and removing
// it cost as much as a short launch, so if a job has not written to it, the
// next job of that build reuses it. It works only with the launcher that made
// it.
class BuildOverlay {
 public:
  // `upper` must exist, and receives what the job writes. `folder` is made to
  // hold the overlay's work folder and mount point.
  static absl::StatusOr<std::unique_ptr<BuildOverlay>> Mount(Launcher& launcher,
                                                             Path build,
                                                             Path upper,
                                                             Path folder);
  // Removes the folder, and with it the launcher's mount.
  ~BuildOverlay();

  // What to mount in the view.
  Path source() const { return folder_ / "merged"; }
  // Whether this is an overlay of `build` as it is on disk. False if the cache
  // has laid the build out again since the mount.
  bool IsOverlayOf(const Path& build) const;
  // Whether the upper folder is there, with the mode and group that it had.
  bool UpperIsAsMounted() const;

 private:
  BuildOverlay(Path build, Path upper, Path folder);

  const Path build_;
  const Path upper_;
  const Path folder_;
  const struct stat build_info_;
  const struct stat upper_info_;
};

}  // namespace samerig::isolation
