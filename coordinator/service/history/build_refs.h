// Resolves a `@REF`, such as `@main` or `@b17`, to stored builds.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// How many of a project's builds stay known once `gc` has dropped their files.
inline constexpr size_t kDroppedBuildsKept = 1000;

// One row of the `builds` table, with what is needed to resolve a ref.
struct BuildEntry {
  int64_t id = 0;
  v1::StoredBuild build;
  v1::CommitPlace place;
  bool is_base = false;
  // Its batch gave the same build to every target.
  bool portable = false;
  // `gc` has not dropped it.
  bool stored = false;
  // Its batch has ended, with no failure, and is not excluded.
  bool ran = false;
  // The row of a later build of its branch was deleted, so `@BRANCH` must not
  // resolve to this older build.
  bool overtaken = false;
};
using BuildEntries = std::vector<const BuildEntry*>;

// Returns the project's builds, newest first.
std::vector<BuildEntry> ReadBuilds(sql::Transaction& transaction,
                                   const std::string& project);

// Latest commit first, and for one commit newest first.
BuildEntries InCommitOrder(BuildEntries entries);

// The commit under test. `@BRANCH` never resolves to this commit.
struct Candidate {
  std::string commit;
  // If set, commits at or after this position are ruled out too.
  std::optional<v1::CommitPlace> place;
};

struct Resolution {
  // Never empty. The ref resolves to the first entry. `gc` may have dropped the
  // files of any of them.
  BuildEntries entries;
  bool is_branch = false;
};

// Tries `ref` as a saved name, a batch, a commit and a branch, in that order,
// and returns the builds of the first kind that matches.
absl::StatusOr<Resolution> ResolveRef(const std::vector<BuildEntry>& entries,
                                      const std::string& ref);

// If the ref is a branch, keeps only the builds that ran without failure and
// that `candidate` does not rule out. Other refs keep all their builds.
absl::StatusOr<BuildEntries> UsableBuilds(Resolution resolution,
                                          const std::string& ref,
                                          const Candidate& candidate);

// Returns the first entry for `target`, or else the first portable one, or
// null. If `gc` dropped that build, a stored build of the same commit or
// content is returned instead, where there is one.
const BuildEntry* ForTarget(const BuildEntries& entries,
                            const std::string& target);

absl::Status DroppedError(const std::string& ref);

}  // namespace samerig::history
