#include "coordinator/service/history/forget_builds.h"

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/status.h"
#include "coordinator/service/history/build_refs.h"
#include "coordinator/service/history/policy/identity.h"

namespace samerig::history {
namespace {

using sql::Transaction;

// `entries` are newest first.
std::set<int64_t> PastTheLimit(const std::vector<BuildEntry>& entries) {
  std::set<int64_t> ids;
  size_t dropped = 0;
  for (const BuildEntry& entry : entries) {
    if (!entry.stored && ++dropped > kDroppedBuildsKept) ids.insert(entry.id);
  }
  return ids;
}

// Keeps the build that a name resolves to, if the name would otherwise resolve
// to another build. `entries` are in commit order.
void KeepNamed(const BuildEntries& entries, std::set<int64_t>& forgotten) {
  std::set<std::string> refs_in_use;
  for (const BuildEntry* entry : entries) {
    if (forgotten.contains(entry->id)) continue;
    refs_in_use.insert({entry->build.name(), entry->build.branch()});
  }
  refs_in_use.erase("");
  // By name, target, and whether `builds save` gave the name.
  std::set<std::tuple<std::string, std::string, bool>> seen;
  for (const BuildEntry* entry : entries) {
    const v1::StoredBuild& build = entry->build;
    if (refs_in_use.contains(build.name()) &&
        seen.emplace(build.name(), build.target(), build.batch() == 0).second) {
      forgotten.erase(entry->id);
    }
  }
}

// Keeps the newest good build of each branch, so that an old commit which is
// run again does not become the branch's newest. `entries` are in commit order.
void KeepBranchTips(const BuildEntries& entries, std::set<int64_t>& forgotten) {
  std::set<std::string> seen;
  for (const BuildEntry* entry : entries) {
    const std::string& branch = entry->build.branch();
    if (entry->ran && !branch.empty() && !IsPullRequest(branch) &&
        seen.insert(branch).second) {
      forgotten.erase(entry->id);
    }
  }
}

void ForgetIn(Transaction& transaction, const std::string& project) {
  const std::vector<BuildEntry> entries = ReadBuilds(transaction, project);
  std::set<int64_t> forgotten = PastTheLimit(entries);
  BuildEntries ordered;
  for (const BuildEntry& entry : entries) ordered.push_back(&entry);
  ordered = InCommitOrder(std::move(ordered));
  KeepBranchTips(ordered, forgotten);
  KeepNamed(ordered, forgotten);

  std::set<std::string> branches_with_gap;
  for (const BuildEntry* entry : ordered) {
    const std::string& branch = entry->build.branch();
    if (forgotten.contains(entry->id)) {
      transaction.Run("DELETE FROM builds WHERE id = $1", {entry->id});
      if (!branch.empty()) branches_with_gap.insert(branch);
    } else if (!entry->overtaken && branches_with_gap.contains(branch)) {
      transaction.Run("UPDATE builds SET overtaken = 1 WHERE id = $1",
                      {entry->id});
    }
  }
}

}  // namespace

absl::Status ForgetBuilds(sql::Database& database) {
  std::set<std::string> projects;
  RETURN_IF_ERROR(database.Read([&](Transaction& transaction) {
    transaction.Each(
        "SELECT project FROM builds LEFT JOIN trees ON digest = tree "
        "WHERE digest IS NULL GROUP BY project HAVING COUNT(*) > $1",
        {kDroppedBuildsKept},
        [&](sql::Row row) { projects.insert(row[0].text()); });
    return absl::OkStatus();
  }));
  for (const std::string& project : projects) {
    RETURN_IF_ERROR(database.Write([&](Transaction& transaction) {
      ForgetIn(transaction, project);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace samerig::history
