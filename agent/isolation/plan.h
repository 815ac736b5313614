// Turns the contents of a view into its folders and the launcher's mount steps.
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
  // The folder is a host path that a user named, so a job gets it only if the
  // job could read it anyway.
  bool on_host = false;
  // With namespaces, other paths at which the job finds the folder. They come
  // from the client, and are not to be trusted.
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
  // Gives the view a network namespace. It needs IsolationSetup::networks.
  bool own_network = false;
};

// Where one view is made.
struct ViewSite {
  const IsolationSetup& isolation_setup;
  const Limits& limits;
  int number;
  // The view's folder as the agent sees it, and as the job does.
  Path folder;
  Path root;
  // Null without namespaces.
  const Layers* layers;
  // If not empty, the overlay of the build, which is mounted already.
  Path mounted_build;
  std::stop_token stop;
};

struct Plan {
  // With namespaces, the request that has the launcher mount the view.
  launcher::Message request;
  // One area for each of kOwnFolders.
  std::vector<WritableArea> areas;
};

// Fills the view's folder. InvalidArgument: a path on the host cannot be used.
absl::StatusOr<Plan> MakePlan(const ViewSite& site, const Contents& contents);

// Turns the launcher's refusal of a plan into a status like MakePlan's:
// InvalidArgument if a path on the host may be the cause, and else a fault of
// the lab.
absl::Status ExplainRefusal(const absl::Status& refusal, const ViewSite& site,
                            const Contents& contents);

}  // namespace samerig::isolation
