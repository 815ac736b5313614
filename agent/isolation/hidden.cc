#include "agent/isolation/hidden.h"

#include <algorithm>
#include <set>

#include "agent/isolation/folders.h"
#include "agent/isolation/layers.h"
#include "common/secrets/private_paths.h"

namespace samerig::isolation {

std::vector<Path> HiddenPaths(const IsolationSetup& isolation_setup) {
  // Paths that the job's user cannot read anyway are left out, since hiding
  // each costs every job a mount.
  const std::optional<User>& user = isolation_setup.user;
  std::vector<Path> paths = secrets::PrivatePaths(
      secrets::PrivateList(), user ? std::optional(user->uid) : std::nullopt);
  // A job of the agent's own user could otherwise take entries off the list.
  if (!user) paths.push_back(secrets::PrivateList());
  std::set<Path> all(paths.begin(), paths.end());
  all.insert(isolation_setup.hidden.begin(), isolation_setup.hidden.end());
  return {all.begin(), all.end()};
}

bool LandlockCanHide(const Path& hidden, const std::vector<Path>& writable) {
  const auto holds = [&](const Path& place) {
    std::error_code ignored;
    return IsWithin(hidden, std::filesystem::weakly_canonical(place, ignored));
  };
  return std::ranges::none_of(Layers::PlacesOnHost(), holds) &&
         std::ranges::none_of(writable, holds);
}

}  // namespace samerig::isolation
