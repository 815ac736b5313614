#include "agent/isolation/sandbox.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "agent/isolation/folders.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::isolation {
namespace {

namespace fs = std::filesystem;
using launcher::Message;
using launcher::MountStep;
using launcher::Verb;

// The folders of a view that a job writes to, and SaveView keeps.
constexpr std::array<const char*, 3> kWritable = {"build", "home", "tmp"};
// The folders of a slot that stay for its next job: each view, and the work
// folder of its build's overlay.
constexpr std::array<const char*, 4> kKept = {"0", "1", "0-build", "1-build"};

bool IsPublic(const Path& folder) {
  struct stat info{};
  return stat(folder.c_str(), &info) == 0 && (info.st_mode & S_IXOTH) != 0 &&
         (!folder.has_relative_path() || IsPublic(folder.parent_path()));
}

// Nothing of a job is left in such a folder but its mode, which is set again.
bool IsBlank(const Path& folder) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return false;
  // An overlay marks its upper folder so.
  removexattr(folder.c_str(), "trusted.overlay.uuid");
  return listxattr(folder.c_str(), nullptr, 0) <= 0 &&
         fs::is_empty(folder, error);
}

// Making and removing folders is the dearest part of a short job, so those that
// every view has stay for the next job if they are blank.
absl::Status ClearView(const Path& folder) {
  std::error_code error;
  absl::Status status;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const Path name = entry.path().filename();
    const bool usual =
        name == "suite" || absl::c_linear_search(kWritable, name);
    if (!usual || !IsBlank(entry.path()))
      status.Update(RemoveAll(entry.path()));
  }
  const bool reusable =
      !error && status.ok() && listxattr(folder.c_str(), nullptr, 0) <= 0;
  return reusable ? status : RemoveAll(folder);
}

absl::Status Unusable(const Path& path, absl::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot use host:", Printable(path.native()), " on this machine: ", why));
}

std::string WhoMustRead(const Arrangement& arrangement) {
  return absl::StrCat(
      "; jobs run as ",
      arrangement.user ? Printable(arrangement.user->name) : "the agent's user",
      ", who must be able to read it");
}

// Mounting a folder elsewhere would uncover what is hidden in or above it.
absl::StatusOr<Source> Resolve(const Source& source,
                               const Arrangement& arrangement) {
  if (!source.on_host) return source;
  std::error_code error;
  const Path path = fs::canonical(source.path, error);
  if (error) return Unusable(source.path, error.message());
  if (!fs::is_directory(path, error)) return Unusable(path, "not a folder");
  for (const Path& hidden : arrangement.hidden) {
    if (IsWithin(path, hidden) || IsWithin(hidden, path)) {
      return Unusable(path, "it overlaps the agent's own files");
    }
  }
  // A mount is opened with the job's rights, and a copy with the agent's.
  if (arrangement.user && !arrangement.overlays && !IsPublic(path)) {
    return Unusable(path,
                    "it is closed to other users" + WhoMustRead(arrangement));
  }
  return Source{path, true};
}

}  // namespace

// Fills the folder of one view, and lists the mounts that complete it.
class Sandbox::Plan {
 public:
  Plan(const Sandbox& sandbox, int number)
      : sandbox_(sandbox),
        arrangement_(sandbox.arrangement_),
        folder_(sandbox.FolderOf(number)),
        root_(sandbox.RootOf(number)) {
    request_.Add(Verb::kMakeView).Add(number);
    Step(MountStep::kSource, folder_).Step(MountStep::kBind, root_);
  }

  absl::StatusOr<Message> Make(const Contents& contents) && {
    RETURN_IF_ERROR(MakeOwnedFolder(folder_, arrangement_.user));
    for (const std::string name : kWritable) {
      std::vector<Source> layers;
      if (!contents.saved.empty()) layers.push_back({contents.saved / name});
      if (name == "build" && !contents.build.path.empty()) {
        ASSIGN_OR_RETURN(layers.emplace_back(),
                         Resolve(contents.build, arrangement_));
      }
      RETURN_IF_ERROR(AddWritable(name, layers));
    }
    for (const auto& [name, source] : contents.shared) {
      ASSIGN_OR_RETURN(const Source resolved, Resolve(source, arrangement_));
      RETURN_IF_ERROR(AddShared(name, resolved));
    }
    Step(MountStep::kMemory, "/dev/shm");
    for (const Path& path : arrangement_.hidden) Step(MountStep::kHide, path);
    if (!arrangement_.cgroups.contains("devices")) {
      for (const Path& node : sandbox_.limits_.denied_nodes) {
        Step(MountStep::kBarDevice, node);
      }
    }
    return std::move(request_);
  }

 private:
  Plan& Step(MountStep step, const Path& path) {
    request_.Add(step).Add(path);
    return *this;
  }
  Plan& From(const Source& source) {
    return Step(source.on_host ? MountStep::kHostSource : MountStep::kSource,
                source.path);
  }

  // `layers` lie beneath the folder, topmost first.
  absl::Status AddWritable(const std::string& name,
                           const std::vector<Source>& layers) {
    const Path upper = folder_ / name;
    if (!layers.empty() && !arrangement_.overlays) {
      // Without overlays a saved folder is whole, so the top layer is enough.
      return CopyFolder(layers[0].path, upper,
                        {.owner = arrangement_.user,
                         .public_only = layers[0].on_host && arrangement_.user,
                         .stop = sandbox_.stop_});
    }
    RETURN_IF_ERROR(MakeOwnedFolder(upper, arrangement_.user));
    if (layers.empty()) return absl::OkStatus();
    const Path work = absl::StrCat(folder_.native(), "-", name);
    RETURN_IF_ERROR(MakeOwnedFolder(work, std::nullopt));
    From({upper}).From({work});
    for (const Source& layer : layers) From(layer);
    Step(MountStep::kOverlay, root_ / name);
    return absl::OkStatus();
  }

  absl::Status AddShared(const Path& name, const Source& source) {
    const Path place = folder_ / name;
    if (name.has_parent_path()) {
      RETURN_IF_ERROR(MakeOwnedFolder(place.parent_path(), std::nullopt));
    }
    if (source.path.empty()) return MakeOwnedFolder(place, std::nullopt);
    if (arrangement_.namespaces) {
      From(source).Step(MountStep::kBindReadOnly, root_ / name);
      return MakeOwnedFolder(place, std::nullopt);
    }
    Path target = source.path;
    if (!source.on_host) {
      target =
          sandbox_.folder_ / absl::StrCat(name.parent_path().native(), "-",
                                          name.filename().native(), "-copy");
      if (access(target.c_str(), F_OK) != 0) {
        RETURN_IF_ERROR(
            CopyFolder(source.path, target, {.stop = sandbox_.stop_}));
      }
    }
    return symlink(target.c_str(), place.c_str()) == 0
               ? absl::OkStatus()
               : ErrnoError("cannot link an input");
  }

  const Sandbox& sandbox_;
  const Arrangement& arrangement_;
  Path folder_;
  Path root_;
  Message request_;
};

Sandbox::Sandbox(const Arrangement& arrangement, Limits limits, Slot slot,
                 std::function<void(Slot)> release, std::stop_token stop)
    : arrangement_(arrangement),
      limits_(std::move(limits)),
      slot_(std::move(slot)),
      release_(std::move(release)),
      stop_(std::move(stop)),
      folder_(arrangement.scratch / slot_.name) {
  on_stop_.emplace(stop_, [this] { slot_.launcher->Interrupt(); });
}

void Sandbox::EndProcesses() {
  on_stop_.reset();
  // A working launcher has left no process behind.
  if (slot_.launcher && !slot_.launcher->Suits(limits_)) slot_.launcher.reset();
}

Sandbox::~Sandbox() {
  EndProcesses();
  // This unmounts the views. The next job is most likely of the same kind.
  if (slot_.launcher && !slot_.launcher->Expect(limits_).ok()) {
    slot_.launcher.reset();
  }
  absl::Status status;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename();
    const bool kept =
        arrangement_.namespaces && absl::c_linear_search(kKept, name);
    if (kept && !used_[name[0] - '0']) continue;
    status.Update(kept ? ClearView(entry.path()) : RemoveAll(entry.path()));
  }
  // No later job may find this one's files, so such a slot is not used again.
  if (!status.ok()) {
    LogWarning("%s", status.message());
    return;
  }
  release_(std::move(slot_));
}

bool Sandbox::BarsDevices() const {
  const std::vector<Path>& nodes = limits_.denied_nodes;
  return (arrangement_.namespaces ||
          arrangement_.cgroups.contains("devices")) &&
         std::all_of(nodes.begin(), nodes.end(), [](const Path& node) {
           std::error_code ignored;
           return fs::is_character_file(node, ignored);
         });
}

Path Sandbox::FolderOf(int number) const {
  return folder_ / absl::StrCat(number);
}

Path Sandbox::RootOf(int number) const {
  return arrangement_.namespaces ? launcher::kViewRoot : FolderOf(number);
}

std::string Sandbox::Compatibility(int number) const {
  return absl::StrCat(RootOf(number).native(), " ", arrangement_.overlays, " ",
                      arrangement_.user ? arrangement_.user->uid : geteuid());
}

absl::StatusOr<View*> Sandbox::MakeView(int number, const Contents& contents) {
  used_[number] = true;
  View& view = views_[number].emplace(*slot_.launcher, arrangement_, limits_,
                                      number, RootOf(number));
  ASSIGN_OR_RETURN(const Message request, Plan(*this, number).Make(contents));
  if (!arrangement_.namespaces) return &view;
  absl::Status status = slot_.launcher->Call(request).status();
  if (status.ok()) return &view;
  const bool uses_host = contents.build.on_host ||
                         absl::c_any_of(contents.shared, [](const auto& one) {
                           return one.second.on_host;
                         });
  if (IsBroken(status)) return status;
  if (!uses_host) return absl::InternalError(status.message());
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot use a host: folder on this machine: ", status.message(),
      absl::IsPermissionDenied(status) ? WhoMustRead(arrangement_) : ""));
}

absl::Status Sandbox::DropView(int number) {
  const bool mounted = views_[number] && arrangement_.namespaces;
  views_[number].reset();
  if (!mounted) return absl::OkStatus();
  return slot_.launcher->Call(Message().Add(Verb::kDropView).Add(number))
      .status();
}

absl::Status Sandbox::SaveView(int number, const Path& to) {
  RETURN_IF_ERROR(DropView(number));
  RETURN_IF_ERROR(MakeFolders(to));
  const Path folder = FolderOf(number);
  for (const char* name : kWritable) {
    std::error_code error;
    if (!fs::is_directory(fs::symlink_status(folder / name, error))) {
      // The job removed it, or put a link in its place.
      RETURN_IF_ERROR(MakeOwnedFolder(to / name, arrangement_.user));
    } else if (rename((folder / name).c_str(), (to / name).c_str()) != 0) {
      RETURN_IF_ERROR(CopyFolder(folder / name, to / name,
                                 {.owner = arrangement_.user, .stop = stop_}));
    }
    RETURN_IF_ERROR(RemoveAll(absl::StrCat(folder.native(), "-", name)));
  }
  return RemoveAll(folder);
}

}  // namespace samerig::isolation
