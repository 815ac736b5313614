#include "agent/isolation/sandbox.h"

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "agent/isolation/folders.h"
#include "agent/isolation/hidden.h"
#include "common/base/log.h"
#include "common/base/status.h"

namespace samerig::isolation {
namespace {

namespace fs = std::filesystem;
using launcher::Message;
using launcher::Verb;

// Whether the folder is empty and has no extended attributes. Its mode does not
// matter, since that is set again before reuse.
bool IsBlank(const Path& folder) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return false;
  // An overlay puts these attributes on its upper folder. They are not the
  // job's.
  removexattr(folder.c_str(), "trusted.overlay.uuid");
  removexattr(folder.c_str(), "user.overlay.uuid");
  return listxattr(folder.c_str(), nullptr, 0) <= 0 &&
         fs::is_empty(folder, error);
}

// Making and removing folders is the slowest part of a short job, so the
// folders that every view has stay for the next job if they are blank.
absl::Status ClearView(const Path& folder) {
  std::error_code error;
  absl::Status status;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const Path name = entry.path().filename();
    const bool usual =
        name == "suite" || absl::c_linear_search(kOwnFolders, name);
    if (!usual || !IsBlank(entry.path()))
      status.Update(RemoveAll(entry.path()));
  }
  const bool reusable =
      !error && status.ok() && listxattr(folder.c_str(), nullptr, 0) <= 0;
  return reusable ? status : RemoveAll(folder);
}

}  // namespace

Sandbox::Sandbox(const IsolationSetup& isolation_setup, Limits limits,
                 LauncherSlot slot, std::function<void(LauncherSlot)> release,
                 std::stop_token stop)
    : isolation_setup_(isolation_setup),
      limits_(std::move(limits)),
      slot_(std::move(slot)),
      release_(std::move(release)),
      stop_(std::move(stop)),
      folder_(isolation_setup.scratch / slot_.name) {
  on_stop_.emplace(stop_, [this] { slot_.launcher->Interrupt(); });
}

void Sandbox::EndProcesses() {
  on_stop_.reset();
  // A working launcher has left no process behind.
  if (slot_.launcher && !slot_.launcher->CanServe(limits_))
    slot_.launcher.reset();
}

Sandbox::~Sandbox() {
  EndProcesses();
  // PrepareNextJob unmounts the views, and prepares for a next job with the
  // same limits, which is the likely case.
  if (slot_.launcher &&
      !slot_.launcher->PrepareNextJob(limits_, UsedOverlays()).ok()) {
    slot_.launcher.reset();
  }
  // No later job may find this one's files, so such a slot is not used again.
  if (const absl::Status status = ClearFolder(); !status.ok()) {
    LogWarning("%s", status.message());
    return;
  }
  release_(std::move(slot_));
}

// The overlays that this job used. They must release their files, or the cache
// would gain no space by dropping a build.
std::vector<Path> Sandbox::UsedOverlays() const {
  std::vector<Path> used;
  for (const auto& [number, build] : slot_.builds) {
    if (views_.contains(number)) used.push_back(build->source());
  }
  for (const auto& [number, layers] : slot_.layers) {
    for (const Layers::Layer& layer : layers->all()) {
      if (views_.contains(number) && layer.is_overlay)
        used.push_back(layer.source);
    }
  }
  return used;
}

// With namespaces a view's folder, its build's overlay and its layers stay for
// the next job, unless something was written in them.
absl::Status Sandbox::ClearFolder() {
  if (!slot_.launcher) {
    slot_.layers.clear();
    slot_.builds.clear();
  }
  for (const auto& view : views_) DropUsedLayers(view.first);
  absl::Status status;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename();
    const size_t dash = std::min(name.find('-'), name.size());
    const std::string kind = name.substr(dash);
    int number = 0;
    const bool of_a_view = isolation_setup_.namespaces &&
                           absl::SimpleAtoi(name.substr(0, dash), &number);
    const bool kept = (kind == "-layers" && slot_.layers.contains(number)) ||
                      (kind == "-overlay" && slot_.builds.contains(number));
    if (of_a_view && (kind.empty() || kind == "-build")) {
      if (views_.contains(number)) status.Update(ClearView(entry.path()));
    } else if (!of_a_view || !kept) {
      status.Update(RemoveAll(entry.path()));
    }
  }
  // ClearView has removed each upper folder that was not blank.
  std::erase_if(slot_.builds, [](const auto& build) {
    return !build.second->UpperIsAsMounted();
  });
  return status;
}

bool Sandbox::BarsDevices() const {
  const std::vector<Path>& nodes = limits_.denied_nodes;
  return (isolation_setup_.namespaces ||
          isolation_setup_.cgroups.contains("devices")) &&
         std::all_of(nodes.begin(), nodes.end(), [](const Path& node) {
           std::error_code ignored;
           return fs::is_character_file(node, ignored);
         });
}

Path Sandbox::FolderOf(int number) const {
  return folder_ / absl::StrCat(number);
}

Path Sandbox::RootOf(int number) const {
  return isolation_setup_.namespaces ? launcher::kViewRoot : FolderOf(number);
}

std::string Sandbox::SavedViewKey(int number) const {
  return absl::StrCat(
      RootOf(number).native(), " ", isolation_setup_.overlays, " ",
      isolation_setup_.user ? isolation_setup_.user->uid : geteuid());
}

void Sandbox::DropUsedLayers(int number) {
  const auto layers = slot_.layers.find(number);
  if (layers != slot_.layers.end() && !layers->second->AreBlank()) {
    slot_.layers.erase(layers);
  }
}

absl::StatusOr<const Layers*> Sandbox::LayersFor(int number,
                                                 const Path& saved) {
  if (!isolation_setup_.namespaces) return nullptr;
  if (Layers::AreSavedIn(saved) ||
      (slot_.layers.contains(number) &&
       !slot_.layers[number]->MatchHostFolders())) {
    slot_.layers.erase(number);
  }
  if (!slot_.layers.contains(number)) {
    ASSIGN_OR_RETURN(
        auto made,
        Layers::Make(*slot_.launcher, isolation_setup_,
                     folder_ / absl::StrCat(number, "-layers"), saved));
    slot_.layers[number] = std::move(made);
  }
  return slot_.layers[number].get();
}

absl::StatusOr<Path> Sandbox::MountBuild(int number, const Contents& contents) {
  const Path& build = contents.build.path;
  if (!isolation_setup_.overlays || build.empty() || contents.build.on_host ||
      !contents.saved.empty()) {
    slot_.builds.erase(number);
    return Path();
  }
  if (const auto kept = slot_.builds.find(number); kept != slot_.builds.end()) {
    if (kept->second->IsOverlayOf(build)) return kept->second->source();
    slot_.builds.erase(kept);
  }
  const Path upper = FolderOf(number) / "build";
  RETURN_IF_ERROR(MakeOwnedFolder(FolderOf(number), isolation_setup_.user));
  RETURN_IF_ERROR(MakeOwnedFolder(upper, isolation_setup_.user));
  ASSIGN_OR_RETURN(auto made, BuildOverlay::Mount(
                                  *slot_.launcher, build, upper,
                                  folder_ / absl::StrCat(number, "-overlay")));
  return (slot_.builds[number] = std::move(made))->source();
}

absl::StatusOr<View*> Sandbox::MakeView(int number, const Contents& contents) {
  ViewState& made = views_[number];
  const absl::StatusOr<const Layers*> layers =
      LayersFor(number, contents.saved);
  // Whatever its code, this is the lab's fault.
  if (!layers.ok()) return absl::InternalError(layers.status().message());
  const absl::StatusOr<Path> build = MountBuild(number, contents);
  if (!build.ok()) return absl::InternalError(build.status().message());
  const ViewSite site = {isolation_setup_, limits_, number, FolderOf(number),
                         RootOf(number),   *layers, *build, stop_};
  ASSIGN_OR_RETURN(Plan plan, MakePlan(site, contents));
  made.areas = std::move(plan.areas);
  made.disk.emplace(disk_limit_,
                    WrittenFiles(PlacesOf(number, contents),
                                 /*holds_copies=*/!isolation_setup_.overlays),
                    [this] { return slot_.launcher->Processes(); });
  View& view = made.view.emplace(*slot_.launcher, isolation_setup_, limits_,
                                 *made.disk, number, site.root);
  if (isolation_setup_.landlock) RETURN_IF_ERROR(HideWithLandlock(contents));
  if (!isolation_setup_.namespaces) return &view;
  absl::StatusOr<Message> answer = slot_.launcher->Call(plan.request);
  if (!answer.ok()) return ExplainRefusal(answer.status(), site, contents);
  made.refused = answer->TakeList();
  return &view;
}

absl::Status Sandbox::HideWithLandlock(const Contents& contents) {
  std::vector<Path> hidden = HiddenPaths(isolation_setup_);
  std::erase_if(hidden, [&](const Path& path) {
    return !LandlockCanHide(path, contents.writable);
  });
  if (hidden.empty()) return absl::OkStatus();
  // These paths are allowed one by one, since the launcher may be unable to
  // list their parent folders.
  std::vector<Path> open = contents.writable;
  for (const auto& [name, source] : contents.shared) {
    if (source.on_host) open.push_back(source.path);
  }
  open.push_back(folder_);
  std::error_code ignored;
  for (Path& path : open) path = fs::canonical(path, ignored);
  const absl::Status landlocked =
      slot_.launcher->HideWithLandlock(hidden, open);
  return landlocked.ok() || IsBroken(landlocked)
             ? landlocked
             : absl::InternalError(landlocked.message());
}

WritablePlaces Sandbox::PlacesOf(int number, const Contents& contents) const {
  WritablePlaces places = {
      .own = {FolderOf(number)},
      .temporary = {},
      .kept = {},
      .skipped = isolation_setup_.hidden,
      .user = isolation_setup_.user ? isolation_setup_.user->uid : geteuid(),
      .only_job = !disk_limit_.beside_others};
  places.skipped.push_back(isolation_setup_.scratch);
  if (isolation_setup_.namespaces) {
    for (const Layers::Layer& layer : slot_.layers.at(number)->all())
      places.own.push_back(layer.area.folder);
  } else {
    places.temporary = Layers::PlacesOnHost();
  }
  for (const Path& typed : contents.writable) {
    std::error_code ignored;
    const Path path = fs::canonical(typed, ignored);
    const auto holds = [&](const Path& place) { return IsWithin(path, place); };
    if (absl::c_any_of(places.kept, holds)) continue;
    places.kept.push_back(path);
    // Searches of other places skip this path, so that its files are counted
    // once and never removed.
    places.skipped.push_back(path);
    std::erase(places.temporary, path);
  }
  return places;
}

bool Sandbox::IsOverfilled(int number) const {
  const auto made = views_.find(number);
  return made != views_.end() && made->second.view &&
         made->second.view->usable() && made->second.disk->excess();
}

absl::Status Sandbox::DiscardView(int number) {
  RETURN_IF_ERROR(DropView(number));
  views_.at(number).disk->files().RemoveTemporary();
  DropUsedLayers(number);
  const Path folder = FolderOf(number);
  for (const char* name : kOwnFolders) {
    RETURN_IF_ERROR(RemoveAll(absl::StrCat(folder.native(), "-", name)));
  }
  return RemoveAll(folder);
}

absl::Status Sandbox::DropView(int number) {
  std::optional<View>& view = views_.at(number).view;
  const bool mounted = view && isolation_setup_.namespaces;
  view.reset();
  if (!mounted) return absl::OkStatus();
  const absl::Status dropped =
      slot_.launcher->Call(Message().Add(Verb::kDropView).Add(number)).status();
  slot_.builds.erase(number);
  return dropped;
}

absl::Status Sandbox::SaveView(int number, const Path& to) {
  RETURN_IF_ERROR(DropView(number));
  RETURN_IF_ERROR(MakeFolders(to));
  const Path folder = FolderOf(number);
  for (const char* name : kOwnFolders) {
    std::error_code error;
    if (!fs::is_directory(fs::symlink_status(folder / name, error))) {
      // The job removed it, or put a link in its place.
      RETURN_IF_ERROR(MakeOwnedFolder(to / name, isolation_setup_.user));
    } else if (rename((folder / name).c_str(), (to / name).c_str()) != 0) {
      RETURN_IF_ERROR(
          CopyFolder(folder / name, to / name,
                     {.owner = isolation_setup_.user, .stop = stop_}));
    }
    RETURN_IF_ERROR(RemoveAll(absl::StrCat(folder.native(), "-", name)));
  }
  const auto layers = slot_.layers.find(number);
  if (layers != slot_.layers.end() && !layers->second->AreBlank()) {
    RETURN_IF_ERROR(slot_.layers.extract(layers).mapped()->MoveTo(to));
  }
  return RemoveAll(folder);
}

std::vector<WritableArea> Sandbox::AreasOf(int number) const {
  std::vector<WritableArea> areas = views_.at(number).areas;
  if (!isolation_setup_.namespaces) return areas;
  for (const Layers::Layer& layer : slot_.layers.at(number)->all()) {
    areas.push_back(layer.area);
  }
  return areas;
}

void Sandbox::MarkView(int number) {
  Snapshot& marked = views_.at(number).marked = Snapshot();
  for (const WritableArea& area : AreasOf(number)) marked.Add(area);
}

absl::StatusOr<bool> Sandbox::HasChanged(int number, const Path& ignored) {
  ViewState& made = views_.at(number);
  for (const WritableArea& area : AreasOf(number)) {
    if (made.marked.Differs(area, ignored)) return true;
  }
  // A job can write beside its build, too.
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(FolderOf(number), error)) {
    const std::string name = entry.path().filename();
    if (name != "suite" && name != "inputs" &&
        !name.starts_with(kAgentFilePrefix) &&
        !absl::c_linear_search(kOwnFolders, name) &&
        RootOf(number) / name != ignored) {
      return true;
    }
  }
  ASSIGN_OR_RETURN(const int objects, made.view->CountIpcObjects());
  return objects > 0;
}

absl::StatusOr<View*> Sandbox::RemakeView(int number,
                                          const Contents& contents) {
  RETURN_IF_ERROR(DropView(number));
  DropUsedLayers(number);
  const ViewState& made = views_.at(number);
  const Path folder = FolderOf(number);
  if (isolation_setup_.overlays) {
    RETURN_IF_ERROR(ClearView(folder));
    for (const char* name : kOwnFolders) {
      RETURN_IF_ERROR(RemoveAll(absl::StrCat(folder.native(), "-", name)));
    }
    return MakeView(number, contents);
  }
  // The job may have changed the folder's mode.
  RETURN_IF_ERROR(MakeOwnedFolder(folder, isolation_setup_.user));
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (absl::c_linear_search(kOwnFolders, entry.path().filename())) continue;
    RETURN_IF_ERROR(RemoveAll(entry.path()));
  }
  for (const WritableArea& area : made.areas) {
    RETURN_IF_ERROR(made.marked.RemoveChanges(area));
  }
  return MakeView(number, contents);
}

}  // namespace samerig::isolation
