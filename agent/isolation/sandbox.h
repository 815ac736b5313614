#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "agent/isolation/launcher.h"
#include "agent/isolation/view.h"
#include "common/base/file.h"

namespace samerig::isolation {

// A folder that is never altered.
struct Source {
  // Empty for an empty folder.
  Path path;
  // A user named it, so a job gets it only if it could read it anyway.
  bool on_host = false;
};

// What a view holds.
struct Contents {
  Source build;
  // Read-only, by path beneath View::root(). Both views must agree on them.
  std::map<Path, Source> shared;
  // If not empty, what SaveView kept of a view with the same contents.
  Path saved;
};

// A launcher, and the name of its folder and cgroups.
struct Slot {
  std::string name;
  std::unique_ptr<Launcher> launcher;
};

// The processes and files of one job. Destroying it removes the files. Only
// Owns is thread-safe.
class Sandbox {
 public:
  static constexpr int kViews = 2;

  // `release` gets the slot back. A stop ends whatever is in progress.
  Sandbox(const Arrangement& arrangement, Limits limits, Slot slot,
          std::function<void(Slot)> release, std::stop_token stop);
  ~Sandbox();
  // Returns once the job has no process. Only the destructor may follow.
  void EndProcesses();

  // The root() that a view will have, and all else that decides whether a saved
  // view can stand in for it.
  Path RootOf(int number) const;
  std::string Compatibility(int number) const;

  // The view lives until it is saved, or the sandbox ends. InvalidArgument: a
  // source on the host cannot be used.
  absl::StatusOr<View*> MakeView(int number, const Contents& contents);
  // Ends a view, and moves what was written in it to the new folder `to`.
  absl::Status SaveView(int number, const Path& to);

  // The agent may keep files here, under names of letters alone.
  const Path& folder() const { return folder_; }
  // Whether jobs are really unable to open every denied node.
  bool BarsDevices() const;
  bool Owns(pid_t pid) const { return slot_.launcher->Owns(pid); }

 private:
  class Plan;
  Path FolderOf(int number) const;
  absl::Status DropView(int number);

  const Arrangement& arrangement_;
  Limits limits_;
  Slot slot_;
  std::function<void(Slot)> release_;
  std::stop_token stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  Path folder_;
  std::array<std::optional<View>, kViews> views_;
  // Whether each view was ever made.
  std::array<bool, kViews> used_{};
};

}  // namespace samerig::isolation
