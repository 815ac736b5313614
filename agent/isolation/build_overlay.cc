#include "agent/isolation/build_overlay.h"

#include <unistd.h>

#include <tuple>

#include "common/base/status.h"

namespace samerig::isolation {
namespace {

using launcher::Message;
using launcher::MountStep;
using launcher::Verb;

// All zero if it is absent.
struct stat InfoOf(const Path& path) {
  struct stat info{};
  lstat(path.c_str(), &info);
  return info;
}

}  // namespace

BuildOverlay::BuildOverlay(Path build, Path upper, Path folder)
    : build_(std::move(build)),
      upper_(std::move(upper)),
      folder_(std::move(folder)),
      build_info_(InfoOf(build_)),
      upper_info_(InfoOf(upper_)) {}

absl::StatusOr<std::unique_ptr<BuildOverlay>> BuildOverlay::Mount(
    Launcher& launcher, Path build, Path upper, Path folder) {
  std::unique_ptr<BuildOverlay> self(
      new BuildOverlay(std::move(build), std::move(upper), std::move(folder)));
  const Path work = self->folder_ / "work";
  RETURN_IF_ERROR(MakeFolders(work));
  RETURN_IF_ERROR(MakeFolders(self->source()));
  Message request;
  request.Add(Verb::kKeep);
  for (const Path& layer : {self->upper_, work, self->build_}) {
    request.Add(MountStep::kSource).Add(layer);
  }
  request.Add(MountStep::kOverlay).Add(self->source());
  ASSIGN_OR_RETURN(Message answer, launcher.Call(request));
  RETURN_IF_ERROR(TakeDescriptor(answer).status());
  return self;
}

BuildOverlay::~BuildOverlay() {
  rmdir(source().c_str());
  RemoveAll(folder_).IgnoreError();
}

// The mount keeps the old folder's inode in use, so a new folder cannot have
// the same inode number.
bool BuildOverlay::IsOverlayOf(const Path& build) const {
  const auto stamp = [](const struct stat& info) {
    return std::tuple(info.st_dev, info.st_ino, info.st_ctim.tv_sec,
                      info.st_ctim.tv_nsec);
  };
  return build == build_ && stamp(InfoOf(build)) == stamp(build_info_);
}

bool BuildOverlay::UpperIsAsMounted() const {
  const auto stamp = [](const struct stat& info) {
    return std::tuple(info.st_ino, info.st_mode, info.st_uid, info.st_gid);
  };
  return stamp(InfoOf(upper_)) == stamp(upper_info_);
}

}  // namespace samerig::isolation
