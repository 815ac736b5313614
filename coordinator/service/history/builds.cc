#include "coordinator/service/history/builds.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/history/build_refs.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/policy/commits.h"
#include "coordinator/service/history/runs.h"
#include "coordinator/service/state/lab.h"

namespace samerig::history {
namespace {

using sql::Transaction;

constexpr size_t kLongestName = 200;
constexpr uint32_t kDefaultBuilds = 50;

void UseTree(Transaction& transaction, const std::string& tree, bool artifacts,
             int64_t time_ms) {
  transaction.Run(
      "INSERT INTO trees (digest, artifacts, used_ms, pinned) VALUES ($1, $2, "
      "$3, 0) ON CONFLICT (digest) DO "
      "UPDATE SET artifacts = trees.artifacts * $2, used_ms = $3",
      {tree, artifacts, time_ms});
}

void HoldTree(Transaction& transaction, uint64_t batch,
              const std::string& tree) {
  transaction.Run(
      "INSERT INTO trees_in_use (batch, tree) VALUES ($1, $2) ON CONFLICT DO "
      "NOTHING",
      {batch, tree});
}

// Builds with equal content share a tree, which `gc` must keep while any of
// them has a pin.
void UpdateTreePin(Transaction& transaction, const std::string& tree) {
  transaction.Run(
      "UPDATE trees SET pinned = (SELECT COALESCE(MAX(has_pin), 0) FROM builds "
      "WHERE tree = $1) WHERE digest = $1",
      {tree});
}

// Unpinning also covers the project's other rows of that tree, such as other
// batches of its commit, but not a build that was saved under another name.
void SetPin(Transaction& transaction, const std::string& project,
            const BuildEntry& entry, bool pinned) {
  const std::string& tree = entry.build.tree();
  transaction.Run("UPDATE builds SET has_pin = $2 WHERE id = $1",
                  {entry.id, pinned});
  if (!pinned) {
    transaction.Run(
        "UPDATE builds SET has_pin = 0 WHERE tree = $1 AND project = $2 "
        "AND (batch <> 0 OR name = '')",
        {tree, project});
  }
  UpdateTreePin(transaction, tree);
}

// The tree and the commit come from `source`, and the other columns from
// `entry`.
void Insert(Transaction& transaction, const std::string& project,
            const v1::Source& source, const BuildEntry& entry) {
  const v1::StoredBuild& build = entry.build;
  transaction.Run(
      "INSERT INTO builds (id, batch, is_base, tree, target, portable, "
      "commit_id, branch, name, time_ms, project, source, has_pin) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
      {transaction.NextId("builds"), build.batch(), entry.is_base,
       source.tree(), build.target(), entry.portable, source.commit(),
       build.branch(), build.name(), build.time_ms(), project,
       WriteSource(transaction, source), build.pinned()});
}

v1::FindBuildResponse Found(const BuildEntry& entry, size_t index = 0) {
  v1::FindBuildResponse response;
  *response.mutable_build() = entry.build;
  response.set_index(index);
  return response;
}

Candidate CandidateOf(Transaction& transaction,
                      const v1::FindBuildRequest& request) {
  Candidate candidate = {request.candidate_commit()};
  if (!request.has_candidate_place()) return candidate;
  candidate.place = FindPlace(transaction, request.project(), candidate.commit);
  if (!candidate.place && request.candidate_place().time_ms() > 0) {
    candidate.place = request.candidate_place();
    candidate.place->set_first_batch(std::numeric_limits<uint64_t>::max());
  }
  return candidate;
}

absl::StatusOr<v1::FindBuildResponse> FindByRef(
    const std::vector<BuildEntry>& entries, const v1::FindBuildRequest& request,
    const Candidate& candidate) {
  ASSIGN_OR_RETURN(Resolution all, ResolveRef(entries, request.ref()));
  ASSIGN_OR_RETURN(const BuildEntries found,
                   UsableBuilds(std::move(all), request.ref(), candidate));
  if (const BuildEntry* entry = ForTarget(found, request.target())) {
    if (!entry->stored) return DroppedError(request.ref());
    return Found(*entry);
  }
  std::set<std::string> targets;
  for (const BuildEntry* entry : found) targets.insert(entry->build.target());
  return absl::NotFoundError(absl::StrCat(
      Quote(request.ref()), " has no stored build for target ",
      Quote(request.target()), ", only for ", absl::StrJoin(targets, ", "),
      "; give that target's folder as TARGET=DIR"));
}

absl::StatusOr<v1::FindBuildResponse> FindByCommits(
    const std::vector<BuildEntry>& entries,
    const v1::FindBuildRequest& request) {
  const auto start = [](const std::string& commit) {
    return absl::AsciiStrToLower(commit.substr(0, kShortestHash));
  };
  absl::flat_hash_map<std::string, BuildEntries> by_start;
  for (const BuildEntry& entry : entries) {
    by_start[start(entry.build.commit())].push_back(&entry);
  }
  for (int i = 0; i < request.commits_size(); ++i) {
    BuildEntries found = by_start[start(request.commits(i))];
    std::erase_if(found, [&](const BuildEntry* entry) {
      return !entry->stored ||
             !SameCommit(entry->build.commit(), request.commits(i));
    });
    if (const BuildEntry* entry = ForTarget(found, request.target())) {
      return Found(*entry, i);
    }
  }
  return absl::NotFoundError(
      absl::StrCat("none of ", Count(request.commits_size(), "commit"),
                   " has a stored build for target ", Quote(request.target())));
}

v1::FindBuildResponse FindLastGood(Transaction& transaction,
                                   const v1::FindBuildRequest& request) {
  v1::FindBuildResponse response;
  for (const v1::JobSpec& job : request.jobs()) {
    v1::StoredBuild& build = *response.add_last_good();
    const std::optional<JobRun> run =
        NewestJobRun(transaction,
                     JobKey(request.project(), job, request.target(),
                            request.last_good_of()),
                     {.not_commit = request.candidate_commit(), .clean = true});
    if (!run) continue;
    if (run->stored) build.set_tree(run->build.tree());
    build.set_batch(run->batch);
    build.set_commit(run->build.commit());
    build.set_content(run->build.content());
    *build.mutable_paths() = run->build.paths();
    build.set_target(request.target());
    build.set_branch(request.last_good_of());
  }
  return response;
}

absl::Status CheckName(const std::string& name) {
  if (name.empty() || name.size() > kLongestName || Printable(name) != name ||
      name.find_first_of("@:= ") != std::string::npos ||
      (name[0] == 'b' && ParseBatchName(name).ok())) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(name), " cannot name a build: use up to ", kLongestName,
        " characters, with no space, `@`, `:` or `=`, that do not read as a "
        "batch, such as v1.2"));
  }
  return absl::OkStatus();
}

}  // namespace

void BatchSources::Add(const v1::JobSpec& job) {
  for (std::string& tree : state::TreesOf(job)) trees_.insert(std::move(tree));
  if (targets_.insert(job.target()).second) first_jobs_.push_back(job);
}

void BatchSources::Write(Transaction& transaction) const {
  for (const std::string& tree : trees_) {
    UseTree(transaction, tree, /*artifacts=*/false, batch_->submitted_ms());
    HoldTree(transaction, batch_->id(), tree);
  }
  if (transaction.Integer("SELECT id FROM builds WHERE batch = $1 LIMIT 1",
                          {batch_->id()})) {
    return;
  }
  std::vector<v1::Source> bases;
  std::vector<v1::Source> candidates;
  // Keyed by the index in JobSpec.other_candidates.
  std::map<int, std::vector<v1::Source>> others;
  for (size_t i = 0; i < first_jobs_.size(); ++i) {
    const v1::JobSpec& job = first_jobs_[i];
    bases.push_back(job.base().build());
    candidates.push_back(job.candidate().build());
    if (!batch_->spec().commit().empty()) {
      candidates.back().set_commit(batch_->spec().commit());
    }
    for (int k = 0; k < job.other_candidates_size(); ++k) {
      others[k].resize(first_jobs_.size());
      others[k][i] = job.other_candidates(k).build();
    }
  }
  WriteSide(transaction, bases, /*is_base=*/true);
  // The main candidate is written last, because a batch's name resolves to its
  // newest row.
  for (const auto& [k, side] : others) {
    WriteSide(transaction, side, /*is_base=*/false);
  }
  WriteSide(transaction, candidates, /*is_base=*/false);
}

void BatchSources::WriteSide(Transaction& transaction,
                             std::span<const v1::Source> side,
                             bool is_base) const {
  const v1::BatchSpec& spec = batch_->spec();
  std::set<std::string> trees;
  for (const v1::Source& source : side) trees.insert(source.tree());
  BuildEntry entry = {.is_base = is_base, .portable = trees.size() == 1};
  entry.build.set_batch(batch_->id());
  entry.build.set_time_ms(batch_->submitted_ms());
  if (!is_base && spec.purpose() == v1::BatchSpec::PURPOSE_UNSPECIFIED) {
    entry.build.set_branch(spec.branch());
    entry.build.set_name(spec.name());
  }
  for (size_t i = 0; i < side.size(); ++i) {
    const v1::Source& source = side[i];
    if (source.tree().empty()) continue;
    // A base gets a row only if it has a commit that is not yet recorded for
    // its tree.
    if (is_base && (source.commit().empty() ||
                    transaction.Integer(
                        "SELECT id FROM builds WHERE tree = $1 "
                        "AND commit_id = $2 AND project = $3 LIMIT 1",
                        {source.tree(), source.commit(), spec.project()}))) {
      continue;
    }
    entry.build.set_target(first_jobs_[i].target());
    Insert(transaction, spec.project(), source, entry);
  }
}

void KeepArtifacts(Transaction& transaction, const v1::Job& job) {
  if (const std::string& tree = job.outcome().artifacts(); !tree.empty()) {
    UseTree(transaction, tree, /*artifacts=*/true, job.ended_ms());
    HoldTree(transaction, job.batch(), tree);
  }
}

void ReleaseTrees(Transaction& transaction, uint64_t batch) {
  transaction.Run("DELETE FROM trees_in_use WHERE batch = $1", {batch});
}

absl::StatusOr<v1::ListBuildsResponse> ListBuilds(
    sql::Database& database, const v1::ListBuildsRequest& request) {
  const int64_t limit = request.limit() == 0 ? kDefaultBuilds : request.limit();
  return database.Get(
      [&](Transaction& transaction) -> absl::StatusOr<v1::ListBuildsResponse> {
        const auto entries = ReadBuilds(transaction, request.project());
        Resolution found;
        for (const BuildEntry& entry : entries) found.entries.push_back(&entry);
        if (!request.ref().empty()) {
          ASSIGN_OR_RETURN(found, ResolveRef(entries, request.ref()));
          if (std::ranges::none_of(found.entries, &BuildEntry::stored)) {
            return DroppedError(request.ref());
          }
        }
        v1::ListBuildsResponse response;
        for (const BuildEntry* entry : found.entries) {
          if (!entry->stored) continue;
          if (request.only_pinned() && !entry->build.pinned()) continue;
          if (response.builds_size() == limit) break;
          *response.add_builds() = entry->build;
        }
        return response;
      });
}

absl::StatusOr<v1::FindBuildResponse> FindBuild(
    sql::Database& database, const v1::FindBuildRequest& request) {
  return database.Get(
      [&](Transaction& transaction) -> absl::StatusOr<v1::FindBuildResponse> {
        if (!request.last_good_of().empty()) {
          return FindLastGood(transaction, request);
        }
        const auto entries = ReadBuilds(transaction, request.project());
        if (!request.commits().empty()) return FindByCommits(entries, request);
        return FindByRef(entries, request, CandidateOf(transaction, request));
      });
}

absl::StatusOr<v1::SaveBuildResponse> SaveBuild(
    sql::Database& database, const v1::SaveBuildRequest& request,
    int64_t now_ms) {
  RETURN_IF_ERROR(CheckName(request.name()));
  if (request.builds().empty()) {
    return absl::InvalidArgumentError("there is no build to save");
  }
  RETURN_IF_ERROR(database.Write([&](Transaction& transaction) {
    // A build that loses its name stays known by its commit.
    transaction.Run(
        "UPDATE builds SET name = '' WHERE batch = 0 AND name = $1 AND project "
        "= $2",
        {request.name(), request.project()});
    for (v1::StoredBuild build : request.builds()) {
      build.set_name(request.name());
      build.set_time_ms(now_ms);
      build.clear_batch();
      build.clear_branch();
      UseTree(transaction, build.tree(), /*artifacts=*/false, now_ms);
      v1::Source source;
      source.set_tree(build.tree());
      source.set_commit(build.commit());
      source.set_content(build.content());
      *source.mutable_paths() = build.paths();
      Insert(
          transaction, request.project(), source,
          {.build = build,
           .portable = build.target().empty() || request.builds_size() == 1});
      if (build.pinned()) UpdateTreePin(transaction, build.tree());
    }
    return absl::OkStatus();
  }));
  return v1::SaveBuildResponse();
}

absl::StatusOr<v1::PinBuildResponse> PinBuild(
    sql::Database& database, const v1::PinBuildRequest& request) {
  return database.Change(
      [&](Transaction& transaction) -> absl::StatusOr<v1::PinBuildResponse> {
        const auto entries = ReadBuilds(transaction, request.project());
        ASSIGN_OR_RETURN(Resolution found, ResolveRef(entries, request.ref()));
        if (request.pinned()) {
          ASSIGN_OR_RETURN(found.entries,
                           UsableBuilds(found, request.ref(), {}));
        }
        v1::PinBuildResponse response;
        for (const BuildEntry* entry : found.entries) {
          const bool meant =
              entry == ForTarget(found.entries, entry->build.target());
          if (request.pinned() ? !meant : !entry->build.pinned()) continue;
          if (!entry->stored) return DroppedError(request.ref());
          SetPin(transaction, request.project(), *entry, request.pinned());
          v1::StoredBuild& build = *response.add_builds() = entry->build;
          build.set_pinned(request.pinned());
        }
        return response;
      });
}

}  // namespace samerig::history
