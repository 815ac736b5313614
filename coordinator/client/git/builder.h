// Builds commits and the working tree, each in a private checkout, so that the
// user's own checkout, index and stash are only ever read.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "common/base/file.h"
#include "coordinator/client/git/build_cache.h"

namespace samerig::cli {

struct BuildRecipe {
  // For `sh -c`, at the top of a checkout. Empty means nothing to build.
  std::string command;
  // The folder that the command fills, relative to the top of the checkout.
  std::string output = ".";
  // Use no build that was made earlier.
  bool afresh = false;
};

struct MadeBuild {
  // The recipe's output. It stays as it is while `lock` is held.
  Path folder;
  Fd lock;
  // The commit that was built. For the working tree it is HEAD, if there is
  // one.
  std::string commit;
  // The build is of the working tree, and that differs from `commit`.
  bool changed = false;
};

// Whether an error from Builder means that the build itself failed, as opposed
// to git or samerig.
bool IsFailedBuild(const absl::Status& status);

// Runs a recipe in private checkouts, with its output on stderr. A call returns
// Cancelled if the user interrupted it.
class Builder {
 public:
  // Opens a builder for the repository that holds the current folder.
  static absl::StatusOr<Builder> Open(BuildRecipe recipe);

  // Builds `commit` in a clean checkout, or reuses the cached build of the same
  // commit and recipe. `name` is what messages call the commit.
  absl::StatusOr<MadeBuild> BuildCommit(const std::string& commit,
                                        const std::string& name) const;
  // Builds a copy of the working tree with its uncommitted changes, on top of
  // the previous such build.
  absl::StatusOr<MadeBuild> BuildWorkingTree() const;
  // Returns the cached build of `commit`, or else builds it on top of the
  // previous build under `scratch`. The caller must be the only user of
  // `scratch`, and removes it afterwards.
  absl::StatusOr<MadeBuild> BuildIncrementally(const std::string& commit,
                                               const Path& scratch) const;

  // The build of `commit` by this recipe, if BuildCommit has kept one.
  std::optional<MadeBuild> FindKept(const std::string& commit) const;

  const BuildRecipe& recipe() const { return recipe_; }
  // The top folder of the user's own checkout.
  const Path& top() const { return top_; }
  Path OutputIn(const Path& checkout) const;

 private:
  Builder(BuildRecipe recipe, Path top, BuildCache cache);

  absl::Status Run(const Path& checkout, const std::string& commit,
                   const std::string& name) const;

  BuildRecipe recipe_;
  Path top_;
  BuildCache cache_;
  // The start of each cache key: all that affects a build except its sources.
  std::string key_;
};

}  // namespace samerig::cli
