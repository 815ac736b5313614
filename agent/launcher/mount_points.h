// Mount points at paths that users chose, which the host may lack, or keep
// closed to the job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/launcher/system.h"

namespace samerig::launcher {

// The root folder that all views share. It is read-only in the views, so
// folders can be added to it only through this class.
class Root {
 public:
  // Call it while "/" is still writable.
  void Open();
  bool Add(const std::string& name);
  // Removes what was added, once no view is left.
  void Clear();

 private:
  Descriptor folder_;
  std::vector<std::string> added_;
};

// Mounts in `to` what `from` holds, less entries that vanish meanwhile, and
// those past the first 10,000.
void MirrorAll(const Descriptor& from, const std::string& to);

// Makes folders in the current view alone. The job then sees nothing of the
// host that it could not see before.
class MountPoints {
 public:
  MountPoints(Root& root, const Identity& job) : root_(root), job_(job) {}

  // Says that the mount at `path` is the view's own, so folders may be made in
  // it.
  void AddOwnMount(const std::string& path) { own_.push_back(path); }
  // What is made beneath `path` would appear on the host, so nothing will be.
  void KeepOutOf(const std::string& path) { on_host_.push_back(path); }

  // Makes a mount point that the job reaches by `path`, and returns its path
  // with links resolved. Absent if none can be made, or if a mount there would
  // cover something that jobs need, such as /usr/lib.
  std::optional<std::string> Make(const std::string& path);

  // Makes read-only what was mounted to hold the folders.
  void Seal() const;

 private:
  bool MayEnter(const std::string& folder) const;
  void Cover(const std::string& folder, const char* mode);
  bool IsOwn(const std::string& folder) const;
  bool AddFolder(const std::string& parent, const std::string& name);

  Root& root_;
  const Identity& job_;
  std::vector<std::string> own_;
  std::vector<std::string> on_host_;
  std::vector<Descriptor> covers_;
};

}  // namespace samerig::launcher
