#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/isolation/build_overlay.h"
#include "agent/isolation/launcher.h"
#include "agent/isolation/layers.h"
#include "agent/isolation/plan.h"
#include "agent/isolation/ports.h"
#include "agent/isolation/snapshot.h"
#include "agent/isolation/view.h"
#include "common/base/file.h"

namespace samerig::isolation {

// A launcher, the name of its folder and cgroups, and what it keeps from job to
// job for each view.
struct LauncherSlot {
  std::string name;
  std::unique_ptr<Launcher> launcher;
  std::map<int, std::unique_ptr<Layers>> layers;
  std::map<int, std::unique_ptr<BuildOverlay>> builds;
  std::map<int, Port> ports;
};

// The processes and files of one job. Destroying it removes the files. Only
// Owns is thread-safe.
class Sandbox {
 public:
  // A base, and up to 16 candidates.
  static constexpr int kViews = 17;

  // `release` gets the slot back. A stop ends whatever is in progress.
  Sandbox(const IsolationSetup& isolation_setup, Limits limits,
          LauncherSlot slot, std::function<void(LauncherSlot)> release,
          std::stop_token stop);
  ~Sandbox();
  // Returns once the job has no process. Only the destructor may follow.
  void EndProcesses();
  const std::stop_token& stop() const { return stop_; }

  // The root() that a view will have, and all else that decides whether a saved
  // view can stand in for it.
  Path RootOf(int number) const;
  std::string SavedViewKey(int number) const;

  // A port of the host that is free, and no other view's.
  absl::StatusOr<int> TakePort(int number) {
    return slot_.ports[number].Take();
  }

  // Sets the limit for the views that are made after this call.
  void LimitDisk(DiskLimit limit) { disk_limit_ = std::move(limit); }

  // The view lives until it is saved, or the sandbox ends. InvalidArgument: a
  // path on the host cannot be used.
  absl::StatusOr<View*> MakeView(int number, const Contents& contents);
  // Ends a view, and moves what was written in it to the new folder `to`.
  absl::Status SaveView(int number, const Path& to);
  // Whether a view has written too much. Each later launch in it would fail.
  bool IsOverfilled(int number) const;
  // Ends a view that has written too much, and removes what was written in it.
  absl::Status DiscardView(int number);
  // Those of Source::also_at that a view could not show, though it has
  // namespaces.
  const std::vector<std::string>& RefusedPaths(int number) const {
    return views_.at(number).refused;
  }

  // Takes a snapshot of a view's files, for HasChanged and RemakeView.
  void MarkView(int number);
  // Whether a launch would find anything that has changed since MarkView.
  // `ignored` is a file as the job names it, or empty.
  absl::StatusOr<bool> HasChanged(int number, const Path& ignored);
  // As MakeView, with the contents that the view was made with. It undoes all
  // that was written in it, and copies again only what was changed.
  absl::StatusOr<View*> RemakeView(int number, const Contents& contents);

  const IsolationSetup& isolation_setup() const { return isolation_setup_; }
  // With namespaces: why jobs can write to the host, if they can.
  const std::string& unsealed() const { return slot_.launcher->unsealed(); }
  // The agent may keep files here, under names of letters alone.
  const Path& folder() const { return folder_; }
  // Whether jobs are really unable to open every denied node.
  bool BarsDevices() const;
  bool Owns(pid_t pid) const { return slot_.launcher->Owns(pid); }

 private:
  struct ViewState {
    std::optional<DiskWatch> disk;
    std::optional<View> view;
    std::vector<WritableArea> areas;
    std::vector<std::string> refused;
    Snapshot marked;
  };

  Path FolderOf(int number) const;
  absl::Status DropView(int number);
  absl::StatusOr<const Layers*> LayersFor(int number, const Path& saved);
  // Returns the value for ViewSite::mounted_build, reusing the last job's
  // overlay if it fits.
  absl::StatusOr<Path> MountBuild(int number, const Contents& contents);
  // Forgets layers that a job has written to.
  void DropUsedLayers(int number);
  std::vector<WritableArea> AreasOf(int number) const;
  absl::Status HideWithLandlock(const Contents& contents);
  WritablePlaces PlacesOf(int number, const Contents& contents) const;
  std::vector<Path> UsedOverlays() const;
  absl::Status ClearFolder();

  const IsolationSetup& isolation_setup_;
  Limits limits_;
  DiskLimit disk_limit_;
  LauncherSlot slot_;
  std::function<void(LauncherSlot)> release_;
  std::stop_token stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  Path folder_;
  // Every view that was made in this sandbox, including those that have ended.
  std::map<int, ViewState> views_;
};

}  // namespace samerig::isolation
