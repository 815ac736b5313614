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

// One view's own /tmp, /var/tmp, /run/lock and /dev/shm. Making them takes
// longer than a short job does, so the next job reuses them if they are blank,
// that is, if nothing was left in them. They work only with the launcher that
// made them.
class Layers {
 public:
  struct Layer {
    // The name of the layer's folder in a saved view.
    std::string name;
    WritableArea area;
    // What to mount at `area.seen_at`.
    Path source;
    bool is_overlay = false;
    // True if the layer should show the host's files but has no overlay. The
    // host's entries are then mounted in it one by one.
    bool lacks_hosts_files = false;
    // The only folders that a blank layer holds.
    ForeignFolders stand_ins;
  };

  // If `saved` is not empty, the layers start with their files from that saved
  // view.
  static absl::StatusOr<std::unique_ptr<Layers>> Make(
      Launcher& launcher, const IsolationSetup& isolation_setup, Path folder,
      const Path& saved);
  // Removes the folder, and with it the launcher's mounts.
  ~Layers();

  // The host's own temporary folders, which a job with no layers uses.
  static const std::vector<Path>& PlacesOnHost();
  // Whether the saved view holds any layer's files.
  static bool AreSavedIn(const Path& saved);

  const Path& folder() const { return folder_; }
  const std::vector<Layer>& all() const { return layers_; }
  bool AreBlank() const;
  // Whether the layers' stand-ins still match the host's folders. It checks at
  // most once a second.
  bool MatchHostFolders();
  // Moves the layers that are not blank into `saved`. Only the destructor may
  // follow.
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
