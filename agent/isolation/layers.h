#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "agent/isolation/foreign_folders.h"
#include "agent/isolation/launcher.h"
#include "agent/isolation/snapshot.h"

namespace samerig::isolation {

// One view's own /tmp, /var/tmp, /run/lock and /dev/shm. They cost more to
// make than a short job takes, so blank ones serve the next job too. They are
// of use only with the launcher that made them.
class Layers {
 public:
  struct Layer {
    // Its name among what is saved of a view.
    std::string name;
    WritableArea area;
    // What to mount at `area.seen_at`.
    Path source;
    bool is_overlay = false;
    // With no overlay, the host's entries are mounted in it one by one.
    bool lacks_hosts_files = false;
    // All that it holds while it is blank.
    ForeignFolders stand_ins;
  };

  // They start with what `saved` holds of them, unless that is empty.
  static absl::StatusOr<std::unique_ptr<Layers>> Make(
      Launcher& launcher, const Arrangement& arrangement, Path folder,
      const Path& saved);
  // Removes the folder, and with it the launcher's mounts.
  ~Layers();

  // Where the host has them, for a job with no layers.
  static const std::vector<Path>& PlacesOnHost();
  // Whether a saved view holds anything of them.
  static bool AreIn(const Path& saved);

  const Path& folder() const { return folder_; }
  const std::vector<Layer>& all() const { return layers_; }
  bool AreBlank() const;
  // Whether new ones would be no better. It looks at most once a second.
  bool SuitTheHost();
  // Leaves in `saved` those that are not blank. Only the destructor may follow.
  absl::Status MoveTo(const Path& saved) const;

 private:
  explicit Layers(Path folder) : folder_(std::move(folder)) {}
  bool IsBlank(const Layer& layer) const;
  absl::Status LayOverHost(Launcher& launcher, Layer& layer) const;

  Path folder_;
  std::vector<Layer> layers_;
  Fd memory_;
  Snapshot blank_;
  absl::Duration looked_;
};

}  // namespace samerig::isolation
