#include "coordinator/service/history/build_refs.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <functional>
#include <set>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/history/policy/commits.h"
#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/runs.h"

namespace samerig::history {
namespace {

BuildEntries Where(const std::vector<BuildEntry>& entries,
                   const std::function<bool(const BuildEntry&)>& matches) {
  BuildEntries found;
  for (const BuildEntry& entry : entries) {
    if (matches(entry)) found.push_back(&entry);
  }
  return found;
}

absl::Status UnknownRef(const std::vector<BuildEntry>& entries,
                        const std::string& ref) {
  std::set<std::string> names;
  for (const BuildEntry& entry : entries) {
    names.insert({entry.build.name(), entry.build.branch()});
  }
  names.erase("");
  const auto nearest =
      Nearest(ref, std::vector<std::string>(names.begin(), names.end()));
  return absl::NotFoundError(absl::StrCat(
      "no stored build is known as ", Quote(ref),
      nearest ? absl::StrCat(" (did you mean ", Quote(*nearest), "?)") : "",
      "; `samerig builds list` shows them, and a build is stored by submitting "
      "it "
      "with --commit or by `samerig builds save`"));
}

// Whether `ref` may name a batch whose builds have been forgotten. A name such
// as b1234 is also the start of a commit hash, and must not resolve to that
// commit instead.
bool NamesForgottenBatch(const std::vector<BuildEntry>& entries,
                         const std::string& ref) {
  const absl::StatusOr<uint64_t> batch = ParseBatchName(ref);
  if (!batch.ok() || ref != BatchName(*batch)) return false;
  size_t dropped = 0;
  for (const BuildEntry& entry : entries) {
    if (entry.build.batch() != 0 && entry.build.batch() < *batch) break;
    if (!entry.stored && ++dropped == kDroppedBuildsKept) return true;
  }
  return false;
}

}  // namespace

BuildEntries InCommitOrder(BuildEntries entries) {
  std::ranges::sort(entries, [](const auto* a, const auto* b) {
    const auto order = ComparePlaces(a->place, b->place);
    return order != 0 ? order > 0 : a->id > b->id;
  });
  return entries;
}

std::vector<BuildEntry> ReadBuilds(sql::Transaction& transaction,
                                   const std::string& project) {
  std::set<std::string> held;
  transaction.Each("SELECT DISTINCT tree FROM held_trees WHERE until_ms > $1",
                   {ReadClock().unix_ms},
                   [&](sql::Row row) { held.insert(row[0].text()); });
  std::set<std::string> pinned;
  std::vector<BuildEntry> entries;
  transaction.Each(
      "SELECT COALESCE(place_ms, builds.time_ms), COALESCE(depth, 0), "
      "COALESCE(first_batch, 0), builds.tree, builds.target, builds.commit_id, "
      "builds.branch, builds.name, builds.batch, builds.time_ms, is_base, "
      "portable, COALESCE(pinned, -1), COALESCE(outcome, 0), "
      "COALESCE(excluded, 0), COALESCE(sources.source, $2), builds.id, "
      "overtaken, has_pin FROM builds "
      "LEFT JOIN trees ON digest = builds.tree "
      "LEFT JOIN sources ON sources.id = builds.source "
      "LEFT JOIN batches ON batches.id = builds.batch "
      "LEFT JOIN runs ON runs.batch = builds.batch AND builds.batch <> 0 "
      "WHERE builds.project = $1 ORDER BY builds.id DESC",
      {project, sql::Bytes("")}, [&](sql::Row row) {
        BuildEntry& entry = entries.emplace_back();
        v1::StoredBuild& build = entry.build;
        v1::Source source;
        transaction.Merge(row[15], source);
        build.set_tree(row[3].text());
        build.set_target(row[4].text());
        build.set_commit(row[5].text());
        build.set_branch(row[6].text());
        build.set_name(row[7].text());
        build.set_batch(row[8].integer);
        build.set_time_ms(row[9].integer);
        if (row[18].integer != 0) pinned.insert(build.tree());
        build.set_held(held.contains(build.tree()));
        build.set_content(source.content());
        *build.mutable_paths() = source.paths();
        entry.id = row[16].integer;
        entry.overtaken = row[17].integer != 0;
        entry.place = PlaceOf(row);
        entry.is_base = row[10].integer != 0;
        entry.portable = row[11].integer != 0;
        entry.stored = row[12].integer >= 0;
        const int64_t outcome = row[13].integer;
        entry.ran =
            row[14].integer == 0 && (outcome == v1::OUTCOME_PASSED ||
                                     outcome == v1::OUTCOME_REGRESSED ||
                                     outcome == v1::OUTCOME_INCONCLUSIVE);
      });
  for (BuildEntry& entry : entries)
    entry.build.set_pinned(pinned.contains(entry.build.tree()));
  return entries;
}

absl::StatusOr<Resolution> ResolveRef(const std::vector<BuildEntry>& entries,
                                      const std::string& ref) {
  if (ref.empty()) return absl::InvalidArgumentError("a build's ref is empty");
  BuildEntries found = Where(entries, [&](const BuildEntry& entry) {
    return entry.build.batch() == 0 && entry.build.name() == ref;
  });
  if (!found.empty()) return Resolution{found};
  found = Where(entries, [&](const BuildEntry& entry) {
    return !entry.is_base && entry.build.batch() != 0 &&
           (BatchName(entry.build.batch()) == ref || entry.build.name() == ref);
  });
  if (!found.empty()) return Resolution{InCommitOrder(found)};
  if (NamesForgottenBatch(entries, ref)) return DroppedError(ref);
  found = Where(entries, [&](const BuildEntry& entry) {
    return SameCommit(entry.build.commit(), ref);
  });
  std::vector<std::string> commits;
  for (const BuildEntry* entry : found)
    commits.push_back(entry->build.commit());
  RETURN_IF_ERROR(CheckOneCommit(ref, commits));
  if (!found.empty()) return Resolution{found};
  found = Where(entries, [&](const BuildEntry& entry) {
    return entry.build.branch() == ref;
  });
  if (found.empty()) return UnknownRef(entries, ref);
  return Resolution{InCommitOrder(found), /*is_branch=*/true};
}

absl::StatusOr<BuildEntries> UsableBuilds(Resolution resolution,
                                          const std::string& ref,
                                          const Candidate& candidate) {
  BuildEntries& entries = resolution.entries;
  if (!resolution.is_branch) return entries;
  std::erase_if(entries, [](const BuildEntry* entry) { return !entry->ran; });
  const bool any_ran = !entries.empty();
  std::erase_if(entries, [&](const BuildEntry* entry) {
    return SameCommit(entry->build.commit(), candidate.commit) ||
           (candidate.place &&
            ComparePlaces(entry->place, *candidate.place) >= 0);
  });
  if (!entries.empty()) {
    std::erase_if(entries, [](const auto* entry) { return entry->overtaken; });
    if (entries.empty()) return DroppedError(ref);
    return entries;
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "no commit of ", Quote(ref), any_ran ? " before the candidate's" : "",
      " has run without failure; give a folder, or a build that `samerig "
      "builds "
      "list` shows"));
}

const BuildEntry* ForTarget(const BuildEntries& entries,
                            const std::string& target) {
  auto meant = std::ranges::find_if(entries, [&](const BuildEntry* entry) {
    return entry->build.target() == target;
  });
  if (meant == entries.end()) {
    meant = std::ranges::find_if(entries, &BuildEntry::portable);
  }
  if (meant == entries.end()) return nullptr;
  const v1::StoredBuild& wanted = (*meant)->build;
  const auto stored =
      std::find_if(meant, entries.end(), [&](const auto* entry) {
        const v1::StoredBuild& build = entry->build;
        return entry->stored && build.target() == wanted.target() &&
               (build.tree() == wanted.tree() ||
                SameCommit(build.commit(), wanted.commit()) ||
                (!build.content().empty() &&
                 build.content() == wanted.content()));
      });
  return stored == entries.end() ? *meant : *stored;
}

absl::Status DroppedError(const std::string& ref) {
  return absl::FailedPreconditionError(absl::StrCat(
      "`gc` has dropped the build of ", Quote(ref),
      "; submit its folder again, and keep it with `samerig builds pin`"));
}

}  // namespace samerig::history
