#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "agent/launcher/mount_points.h"
#include "agent/launcher/overlay.h"
#include "agent/launcher/system.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {

// A copy of the mounts at and beneath a path that the job can reach, for
// MountStep::kWritable. It keeps their flags in whatever namespace it goes to.
Descriptor CopyMounts(const std::string& path, const Identity& job);

// Carries out MountSteps in the current mount namespace.
class Mounter {
 public:
  // `unused` are the overlays that no view has used since ForgetNames, so they
  // need no second call. The mounter removes those that it uses from the set.
  Mounter(Root& root, const Identity& job, std::set<std::string>& unused,
          std::deque<Descriptor> writable = {})
      : job_(job),
        unused_(unused),
        mount_points_(root, job),
        writable_(std::move(writable)) {}

  // Carries out all the steps that remain in `steps`.
  void Run(Message& steps);

  const std::string& last_path() const { return last_path_; }
  // The paths of the kShow steps that could not be carried out.
  const std::vector<std::string>& refused() const { return refused_; }
  LiveOverlays TakeLiveOverlays() { return std::move(live_); }

 private:
  void Step(MountStep step, const std::string& path);
  Descriptor TakeSource();
  void AttachWritable(const std::string& path);
  void Show(const std::string& path);
  void UncoverWritable();

  const Identity& job_;
  std::set<std::string>& unused_;
  MountPoints mount_points_;
  LiveOverlays live_;
  std::deque<Descriptor> sources_;
  std::deque<Descriptor> writable_;
  std::vector<std::pair<std::string, Descriptor>> attached_;
  std::vector<std::string> shown_;
  std::vector<std::string> refused_;
  std::string last_path_;
};

}  // namespace samerig::launcher
