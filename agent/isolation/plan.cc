#include "agent/isolation/plan.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "agent/isolation/folders.h"
#include "agent/isolation/hidden.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::isolation {
namespace {

namespace fs = std::filesystem;
using launcher::MountStep;
using launcher::Verb;

bool IsPublic(const Path& folder) {
  struct stat info{};
  return stat(folder.c_str(), &info) == 0 && (info.st_mode & S_IXOTH) != 0 &&
         (!folder.has_relative_path() || IsPublic(folder.parent_path()));
}

absl::Status Unusable(const Path& path, absl::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot use host:", Printable(path.native()), " on this machine: ", why));
}

std::string WhoMustRead(const IsolationSetup& isolation_setup) {
  return absl::StrCat("; jobs run as ",
                      isolation_setup.user
                          ? Printable(isolation_setup.user->name)
                          : "the agent's user",
                      ", who must be able to reach it");
}

// Resolves a host folder, and refuses one that overlaps a hidden path. Mounting
// it elsewhere would uncover the hidden files.
absl::StatusOr<Source> Resolve(const Source& source,
                               const IsolationSetup& isolation_setup,
                               const std::vector<Path>& all_hidden) {
  if (!source.on_host) return source;
  std::error_code error;
  const Path path = fs::canonical(source.path, error);
  if (error) return Unusable(source.path, error.message());
  if (!fs::is_directory(path, error)) return Unusable(path, "not a folder");
  for (const Path& hidden : all_hidden) {
    if (IsWithin(path, hidden) || IsWithin(hidden, path)) {
      return Unusable(path, "it overlaps the lab's own files at " +
                                Printable(hidden.native()));
    }
  }
  // Without overlays the folder is copied with the agent's rights, and not
  // opened with the job's, so check here that the job may reach it.
  if (isolation_setup.user && !isolation_setup.overlays && !IsPublic(path)) {
    return Unusable(
        path, "it is closed to other users" + WhoMustRead(isolation_setup));
  }
  return Source{path, true};
}

absl::StatusOr<Path> ResolveWritable(const Path& typed,
                                     const std::vector<Path>& all_hidden) {
  const auto unusable = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(
        "`writable` names ", Printable(typed.native()), ", which ", why));
  };
  std::error_code error;
  if (!typed.is_absolute()) return unusable("is not an absolute path");
  Path path = fs::canonical(typed, error);
  if (error) {
    return unusable(absl::StrCat("this machine lacks (", error.message(),
                                 "); make it there, or name its parent"));
  }
  if (path == "/" || IsWithin(path, "/proc") ||
      IsWithin(path, launcher::kViewRoot)) {
    return unusable("the sandbox needs; name the folders that the job writes");
  }
  for (const Path& hidden : all_hidden) {
    if (IsWithin(path, hidden)) return unusable("is the lab's own");
  }
  return path;
}

class Planner {
 public:
  explicit Planner(const ViewSite& site)
      : site_(site),
        isolation_setup_(site.isolation_setup),
        hidden_(HiddenPaths(isolation_setup_)) {}

  absl::StatusOr<Plan> Make(const Contents& contents) && {
    // Sorted, so that a folder comes before those in it.
    std::set<Path> writable;
    for (const Path& typed : contents.writable) {
      ASSIGN_OR_RETURN(Path path, ResolveWritable(typed, hidden_));
      writable.insert(std::move(path));
    }
    plan_.request.Add(Verb::kMakeView).Add(site_.number);
    plan_.request.Add(contents.own_network).AddList(writable);
    RETURN_IF_ERROR(AddRoot(contents));
    if (!isolation_setup_.namespaces) return std::move(plan_);

    AddLayers();
    for (const Path& path : writable) Step(MountStep::kWritable, path);
    for (const Path& path : hidden_) Step(MountStep::kHide, path);
    if (!isolation_setup_.cgroups.contains("devices")) {
      for (const Path& node : site_.limits.denied_nodes) {
        Step(MountStep::kBarDevice, node);
      }
    }
    AddOtherPaths(contents);
    return std::move(plan_);
  }

 private:
  Planner& Step(MountStep step, const Path& path) {
    plan_.request.Add(step).Add(path);
    return *this;
  }
  Planner& From(const Source& source) {
    return Step(source.on_host ? MountStep::kHostSource : MountStep::kSource,
                source.path);
  }

  absl::Status AddRoot(const Contents& contents) {
    RETURN_IF_ERROR(MakeOwnedFolder(site_.folder, isolation_setup_.user));
    From({site_.folder}).Step(MountStep::kBind, site_.root);
    for (const std::string name : kOwnFolders) {
      std::vector<Source> lower;
      if (!contents.saved.empty()) lower.push_back({contents.saved / name});
      if (name == "build" && !contents.build.path.empty()) {
        ASSIGN_OR_RETURN(lower.emplace_back(),
                         Resolve(contents.build, isolation_setup_, hidden_));
      }
      RETURN_IF_ERROR(AddOwn(name, lower));
    }
    for (const auto& [name, source] : contents.shared) {
      ASSIGN_OR_RETURN(const Source resolved,
                       Resolve(source, isolation_setup_, hidden_));
      RETURN_IF_ERROR(AddShared(name, resolved));
    }
    return absl::OkStatus();
  }

  // Adds one of kOwnFolders. `lower` are the overlay's lower layers, topmost
  // first.
  absl::Status AddOwn(const std::string& name,
                      const std::vector<Source>& lower) {
    const Path upper = site_.folder / name;
    WritableArea& area =
        plan_.areas.emplace_back(WritableArea{upper, site_.root / name});
    if (!lower.empty() && !isolation_setup_.overlays) {
      // Without overlays a saved folder is whole, so the top layer is enough.
      return CopyFolder(
          lower[0].path, upper,
          {.owner = isolation_setup_.user,
           .public_only = lower[0].on_host && isolation_setup_.user,
           .stop = site_.stop});
    }
    if (name == "build" && !site_.mounted_build.empty()) {
      area.lower = {lower[0].path};
      From({site_.mounted_build}).Step(MountStep::kBind, area.seen_at);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(MakeOwnedFolder(upper, isolation_setup_.user));
    if (lower.empty()) return absl::OkStatus();
    const Path work = absl::StrCat(site_.folder.native(), "-", name);
    RETURN_IF_ERROR(MakeOwnedFolder(work, std::nullopt));
    From({upper}).From({work});
    for (const Source& layer : lower) {
      From(layer);
      area.lower.push_back(layer.path);
    }
    Step(MountStep::kOverlay, area.seen_at);
    return absl::OkStatus();
  }

  absl::Status AddShared(const Path& name, const Source& source) {
    const Path place = site_.folder / name;
    if (name.has_parent_path()) {
      RETURN_IF_ERROR(MakeOwnedFolder(place.parent_path(), std::nullopt));
    }
    if (source.path.empty()) return MakeOwnedFolder(place, std::nullopt);
    if (isolation_setup_.namespaces) {
      From(source).Step(MountStep::kBindReadOnly, site_.root / name);
      return MakeOwnedFolder(place, std::nullopt);
    }
    Path target = source.path;
    if (!source.on_host) {
      target = site_.folder.parent_path() /
               absl::StrCat(name.parent_path().native(), "-",
                            name.filename().native(), "-copy");
      if (access(target.c_str(), F_OK) != 0) {
        RETURN_IF_ERROR(
            CopyFolder(source.path, target,
                       {.open_to_all = isolation_setup_.user.has_value(),
                        .stop = site_.stop}));
      }
    }
    return symlink(target.c_str(), place.c_str()) == 0
               ? absl::OkStatus()
               : ErrnoError("cannot link an input");
  }

  // All sources are opened before any layer is mounted, since a layer such as
  // /tmp may cover the agent's own folder.
  void AddLayers() {
    for (const Layers::Layer& layer : site_.layers->all()) {
      if (layer.is_overlay) Step(MountStep::kKeepLive, layer.source);
      From({layer.source});
      if (layer.lacks_hosts_files) From({layer.area.seen_at});
    }
    for (const Layers::Layer& layer : site_.layers->all()) {
      Step(MountStep::kBind, layer.area.seen_at);
      if (layer.lacks_hosts_files) {
        Step(MountStep::kShowEntries, layer.area.seen_at);
      }
    }
  }

  void AddOtherPaths(const Contents& contents) {
    // Sorted, so that a folder comes before those in it.
    std::map<Path, Path> names;
    for (const Path& path : contents.build.also_at) names[path] = "build";
    for (const auto& [name, source] : contents.shared) {
      for (const Path& path : source.also_at) {
        // Beneath a build's path the side sees only its own build, so no input
        // is mounted there.
        const auto holds = [&](const Path& own) { return IsWithin(path, own); };
        if (absl::c_none_of(contents.build.also_at, holds)) {
          names.emplace(path, name);
        }
      }
    }
    for (const auto& [path, name] : names) {
      From({site_.root / name}).Step(MountStep::kShow, path);
    }
  }

  const ViewSite& site_;
  const IsolationSetup& isolation_setup_;
  const std::vector<Path> hidden_;
  Plan plan_;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(const ViewSite& site, const Contents& contents) {
  return Planner(site).Make(contents);
}

absl::Status ExplainRefusal(const absl::Status& refusal, const ViewSite& site,
                            const Contents& contents) {
  if (IsBroken(refusal)) return refusal;
  const bool uses_host = contents.build.on_host ||
                         absl::c_any_of(contents.shared, [](const auto& one) {
                           return one.second.on_host;
                         });
  if (!uses_host && contents.writable.empty()) {
    return absl::InternalError(refusal.message());
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot use ", uses_host ? "a host: folder" : "",
      uses_host && !contents.writable.empty() ? " or " : "",
      contents.writable.empty() ? "" : "a `writable` path",
      " on this machine: ", refusal.message(),
      absl::IsPermissionDenied(refusal) ? WhoMustRead(site.isolation_setup)
                                        : ""));
}

}  // namespace samerig::isolation
