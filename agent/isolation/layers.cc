#include "agent/isolation/layers.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/isolation/folders.h"
#include "common/base/clock.h"
#include "common/base/status.h"

namespace samerig::isolation {
namespace {

namespace fs = std::filesystem;
using launcher::Message;
using launcher::MountStep;
using launcher::Verb;

constexpr mode_t kOpenToAll = 01777;

enum class Kind { kOverHost, kEmpty, kInMemory };
struct Place {
  const char* path;
  const char* name;
  Kind kind;
};
constexpr std::array<Place, 4> kPlaces = {{
    {"/tmp", "host-tmp", Kind::kOverHost},
    {"/var/tmp", "var-tmp", Kind::kOverHost},
    {"/run/lock", "lock", Kind::kEmpty},
    {"/dev/shm", "shm", Kind::kInMemory},
}};

// Whether anything is mounted beneath `folder`. An overlay would not show such
// mounts.
bool HoldsMounts(const Path& folder) {
  return absl::StrContains(ReadFile("/proc/self/mounts").value_or(""),
                           absl::StrCat(" ", folder.native(), "/"));
}

ForeignFolders StandInsFor(const Path& place) {
  return geteuid() == 0 ? ForeignFolders() : FindForeignFolders(place);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Layers>> Layers::Make(
    Launcher& launcher, const IsolationSetup& isolation_setup, Path folder,
    const Path& saved) {
  RETURN_IF_ERROR(RemoveAll(folder));
  RETURN_IF_ERROR(MakeFolders(folder));
  std::unique_ptr<Layers> self(new Layers(std::move(folder)));
  for (const Place& place : kPlaces) {
    // A place may be absent from this host, or be a link to another place.
    std::error_code error;
    const Path real = fs::canonical(place.path, error);
    if (error || std::ranges::any_of(self->layers_, [&](const Layer& made) {
          return IsWithin(real, made.area.seen_at);
        })) {
      continue;
    }
    const Path own = self->folder_ / place.name;
    Layer& layer = self->layers_.emplace_back(
        Layer{.name = place.name,
              .area = {own, real},
              .source = own,
              .lacks_hosts_files = place.kind == Kind::kOverHost});
    RETURN_IF_ERROR(MakeFolders(own));
    if (place.kind == Kind::kInMemory) {
      ASSIGN_OR_RETURN(
          Message answer,
          launcher.Call(
              Message().Add(Verb::kKeep).Add(MountStep::kMemory).Add(own)));
      ASSIGN_OR_RETURN(self->memory_, TakeDescriptor(answer));
      layer.area.folder =
          absl::StrCat("/proc/self/fd/", self->memory_.get(), "/.");
    }
    const bool overlay = layer.lacks_hosts_files && isolation_setup.overlays &&
                         !HoldsMounts(real);
    if (overlay) {
      layer.stand_ins = StandInsFor(real);
      RETURN_IF_ERROR(MakeStandIns(layer.stand_ins, own));
      self->blank_.Add(layer.area);
    }
    // The saved files are copied, since one lower folder of an overlay may not
    // lie inside another. The copy keeps their owners, or the job would gain
    // access to the host's folders of the same names.
    if (!saved.empty() && fs::exists(saved / place.name, error)) {
      RETURN_IF_ERROR(CopyFolder(saved / place.name, layer.area.folder,
                                 {.same_owners = true}));
    }
    chmod(layer.area.folder.c_str(), kOpenToAll);
    if (overlay) RETURN_IF_ERROR(self->LayOverHost(launcher, layer));
  }
  self->looked_ = ReadClock().steady;
  return self;
}

// Makes the layer an overlay on the host's folder. If the host's file system
// allows no overlay, the layer stays as it is.
absl::Status Layers::LayOverHost(Launcher& launcher, Layer& layer) const {
  const Path work = folder_ / (layer.name + "-work");
  const Path merged = folder_ / (layer.name + "-merged");
  RETURN_IF_ERROR(MakeFolders(work));
  RETURN_IF_ERROR(MakeFolders(merged));
  Message request;
  request.Add(Verb::kKeep);
  for (const Path& source : {layer.area.folder, work, layer.area.seen_at}) {
    request.Add(MountStep::kSource).Add(source);
  }
  absl::StatusOr<Message> answer =
      launcher.Call(request.Add(MountStep::kOverlay).Add(merged));
  if (IsBroken(answer.status())) return answer.status();
  if (!answer.ok()) return absl::OkStatus();
  layer.source = merged;
  layer.area.lower = {layer.area.seen_at};
  layer.is_overlay = true;
  layer.lacks_hosts_files = false;
  return TakeDescriptor(*answer).status();
}

Layers::~Layers() { RemoveAll(folder_).IgnoreError(); }

const std::vector<Path>& Layers::PlacesOnHost() {
  static const std::vector<Path> places = [] {
    std::vector<Path> found;
    for (const Place& place : kPlaces) {
      std::error_code error;
      const Path real = fs::canonical(place.path, error);
      const auto holds = [&](const Path& other) {
        return IsWithin(real, other);
      };
      if (!error && std::ranges::none_of(found, holds)) found.push_back(real);
    }
    return found;
  }();
  return places;
}

bool Layers::AreSavedIn(const Path& saved) {
  return !saved.empty() &&
         std::ranges::any_of(kPlaces, [&](const Place& place) {
           return access((saved / place.name).c_str(), F_OK) == 0;
         });
}

bool Layers::IsBlank(const Layer& layer) const {
  struct stat info{};
  // Even a file that was copied up unchanged would go stale.
  return stat(layer.area.folder.c_str(), &info) == 0 &&
         (info.st_mode & 07777) == kOpenToAll &&
         !blank_.Differs({layer.area.folder}, "");
}

bool Layers::AreBlank() const {
  return std::ranges::all_of(
      layers_, [&](const Layer& layer) { return IsBlank(layer); });
}

bool Layers::MatchHostFolders() {
  const absl::Duration now = ReadClock().steady;
  if (now - looked_ < absl::Seconds(1)) return true;
  looked_ = now;
  return std::ranges::all_of(layers_, [](const Layer& layer) {
    return !layer.is_overlay ||
           layer.stand_ins == StandInsFor(layer.area.seen_at);
  });
}

absl::Status Layers::MoveTo(const Path& saved) const {
  for (const Layer& layer : layers_) {
    const Path to = saved / layer.name;
    if (IsBlank(layer) || rename(layer.area.folder.c_str(), to.c_str()) == 0) {
      continue;
    }
    RETURN_IF_ERROR(CopyFolder(layer.area.folder, to, {.same_owners = true}));
  }
  return absl::OkStatus();
}

}  // namespace samerig::isolation
