#include "agent/launcher/steps.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agent/launcher/mounts.h"

namespace samerig::launcher {
namespace {

Descriptor OpenAs(const Identity& identity, const std::string& path,
                  int flags = O_RDONLY | O_DIRECTORY) {
  const ActingAs acting(identity);
  return {path, flags | O_NOFOLLOW};
}

}  // namespace

Descriptor CopyMounts(const std::string& path, const Identity& job) {
  return Descriptor(Check(open_tree(OpenAs(job, path, O_PATH).get(), "",
                                    AT_EMPTY_PATH | AT_RECURSIVE |
                                        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC),
                          "mount", path));
}

void Mounter::Run(Message& steps) {
  while (!steps.AtEnd()) {
    const auto step = static_cast<MountStep>(steps.TakeNumber());
    last_path_ = steps.Take();
    Step(step, last_path_);
  }
  UncoverWritable();
  mount_points_.Seal();
}

void Mounter::Step(MountStep step, const std::string& path) {
  struct stat info{};
  switch (step) {
    case MountStep::kSource:
      sources_.emplace_back(path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
      return;
    case MountStep::kHostSource:
      sources_.push_back(OpenAs(job_, path));
      return;
    case MountStep::kBind:
      mount_points_.AddOwnMount(path);
      return Bind(TakeSource().path(), path);
    case MountStep::kBindReadOnly:
      Bind(TakeSource().path(), path);
      return Restrict(path, MS_RDONLY);
    case MountStep::kShow:
      return Show(path);
    case MountStep::kShowEntries:
      return MirrorAll(TakeSource(), path);
    case MountStep::kOverlay:
      return MountOverlay(std::exchange(sources_, {}), path);
    case MountStep::kKeepLive:
      if (unused_.erase(path) == 0) ForgetNames(path);
      return live_.Add(path);
    case MountStep::kWritable:
      return AttachWritable(path);
    case MountStep::kMemory:
      return MountMemory(path, "size=100%");
    case MountStep::kHide:
      if (stat(path.c_str(), &info) == 0) Hide(path, S_ISDIR(info.st_mode));
      return;
    case MountStep::kBarDevice:
      if (stat(path.c_str(), &info) != 0) return;
      Bind(path, path);
      return Restrict(path, MS_NODEV);
  }
}

Descriptor Mounter::TakeSource() {
  Descriptor source = std::move(sources_.front());
  sources_.pop_front();
  return source;
}

void Mounter::AttachWritable(const std::string& path) {
  Descriptor mounts = std::move(writable_.front());
  writable_.pop_front();
  // The mount point is absent if it lies in a layer that starts empty.
  if (access(path.c_str(), F_OK) != 0) mount_points_.Make(path);
  Check(move_mount(mounts.get(), "", AT_FDCWD, path.c_str(),
                   MOVE_MOUNT_F_EMPTY_PATH),
        "mount on", path);
  mount_points_.KeepOutOf(path);
  attached_.emplace_back(path, std::move(mounts));
}

void Mounter::Show(const std::string& path) {
  const Descriptor source = TakeSource();
  const std::optional<std::string> place = mount_points_.Make(path);
  if (!place) return refused_.push_back(path);
  Bind(source.path(), *place);
  mount_points_.AddOwnMount(*place);
  shown_.push_back(*place);
}

// Mounts each writable folder again if a kShow step has covered it. Such a
// folder is the host's, even inside the path of a build.
void Mounter::UncoverWritable() {
  for (const auto& writable : attached_) {
    const std::string& path = writable.first;
    const auto covers = [&](const std::string& shown) {
      return path != shown && IsWithin(path, shown);
    };
    if (std::ranges::none_of(shown_, covers)) continue;
    if (access(path.c_str(), F_OK) != 0) mount_points_.Make(path);
    Bind(writable.second.path(), path, MS_REC);
  }
}

}  // namespace samerig::launcher
