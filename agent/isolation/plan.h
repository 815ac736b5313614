// From what a view is to hold, to its folders and mounts.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <map>
#include <stop_token>
#include <vector>

#include "agent/isolation/launcher.h"
#include "agent/isolation/layers.h"
#include "agent/isolation/snapshot.h"
#include "common/base/file.h"

namespace samerig::isolation {

// The folders beneath View::root() that a job writes to.
inline constexpr std::array<const char*, 3> kOwnFolders = {"build", "home",
                                                           "tmp"};

// A folder that is never altered.
struct Source {
  // Empty for an empty folder.
  Path path;
  // A user named it, so a job gets it only if it could read it anyway.
  bool on_host = false;
  // With namespaces, where else the job finds it. They may be any text.
  std::vector<Path> also_at;
};

// What a view holds.
struct Contents {
  Source build;
  // Read-only, by path beneath View::root(). All views must agree on them.
  std::map<Path, Source> shared;
  // If not empty, what SaveView kept of a view with the same contents.
  Path saved;
  // Paths of the host that the job may write to.
  std::vector<Path> writable;
  // It needs Arrangement::networks.
  bool own_network = false;
};

// Where one view is made.
struct ViewSite {
  const Arrangement& arrangement;
  const Limits& limits;
  int number;
  // The agent's name for it, and the job's.
  Path folder;
  Path root;
  // Null without namespaces.
  const Layers* layers;
  // If not empty, the overlay of the build, which is mounted already.
  Path mounted_build;
  std::stop_token stop;
};

struct Plan {
  // Completes the view, with namespaces.
  launcher::Message request;
  // Those of kOwnFolders.
  std::vector<WritableArea> areas;
};

// Fills the view's folder. InvalidArgument: a path on the host cannot be used.
absl::StatusOr<Plan> MakePlan(const ViewSite& site, const Contents& contents);

// Whose fault it is that the launcher refused a plan, as MakePlan would say it.
absl::Status ExplainRefusal(const absl::Status& refusal, const ViewSite& site,
                            const Contents& contents);

}  // namespace samerig::isolation
