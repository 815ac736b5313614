#include "coordinator/client/submit/stored_builds.h"

#include <absl/strings/str_cat.h>

#include <map>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/git/revisions.h"
#include "samerig/v1/history.grpc.pb.h"

namespace samerig::cli {
namespace {

constexpr std::string_view kMergeBase = "merge-base:";
constexpr int kCommitsSearched = 10'000;

absl::StatusOr<v1::FindBuildResponse> Find(
    LabClient& lab, const v1::FindBuildRequest& request) {
  return lab.Call(&v1::HistoryService::Stub::FindBuild, request);
}

v1::Source SourceFor(const v1::StoredBuild& build,
                     const std::string& description, const std::string& target,
                     std::vector<std::string>& notes) {
  if (!build.target().empty() && !target.empty() && build.target() != target) {
    notes.push_back(absl::StrCat("For ", target, ", ", description,
                                 " is the one submitted for ", build.target()));
  }
  v1::Source source = SourceOf(build);
  source.set_description(description);
  return source;
}

// The commit where `head` left `branch`, and the branch's commits before it.
absl::StatusOr<std::vector<std::string>> Ancestors(const std::string& branch,
                                                   const std::string& head) {
  std::optional<std::string> from = GitCommit(head);
  if (!from) from = GitCommit("HEAD");
  if (!from) {
    return absl::FailedPreconditionError(
        "git finds no commit here; run this inside the candidate's repository");
  }
  ASSIGN_OR_RETURN(const std::string base, MergeBase(branch, *from));
  return Git({"rev-list", "--first-parent",
              absl::StrCat("--max-count=", kCommitsSearched), base});
}

absl::StatusOr<v1::StoredBuild> FindMergeBase(LabClient& lab,
                                              const std::string& branch,
                                              const std::string& head,
                                              v1::FindBuildRequest request,
                                              std::vector<std::string>& notes) {
  ASSIGN_OR_RETURN(const auto commits, Ancestors(branch, head));
  SAMERIG_CHECK(!commits.empty());
  request.mutable_commits()->Add(commits.begin(), commits.end());
  const auto found = Find(lab, request);
  if (absl::IsNotFound(found.status())) {
    return absl::NotFoundError(WithShallowCloneHint(absl::StrCat(
        "there is no stored build for target ", Quote(request.target()),
        " at the merge base ", ShortCommit(commits.front()), " or in the ",
        Count(commits.size() - 1, "commit"),
        " before it; submit one with --commit, or give its folder")));
  }
  RETURN_IF_ERROR(found.status());
  const std::string distance =
      found->index() == 0
          ? "the merge base itself (0 commits back)"
          : absl::StrCat(Count(found->index(), "commit"),
                         " back from the merge base ",
                         ShortCommit(commits.front()),
                         ", so the changes in between count too");
  notes.push_back(absl::StrCat("@merge-base:", branch, " is commit ",
                               ShortCommit(found->build().commit()), ", ",
                               distance));
  return found->build();
}

}  // namespace

v1::Source SourceOf(const v1::StoredBuild& build) {
  v1::Source source;
  source.set_tree(build.tree());
  source.set_commit(build.commit());
  source.set_content(build.content());
  *source.mutable_paths() = build.paths();
  return source;
}

absl::Status WithGitFallback(
    const std::string& ref,
    const std::function<absl::Status(const std::string&)>& ask) {
  absl::Status status = ask(ref);
  if (!absl::IsNotFound(status)) return status;
  const std::optional<std::string> commit = GitCommit(ref);
  if (!commit || commit->starts_with(ref)) return status;
  return Annotate(ask(*commit), absl::StrCat(Quote(ref), " is commit ",
                                             ShortCommit(*commit)));
}

absl::StatusOr<v1::Source> ResolveRef(LabClient& lab, const std::string& ref,
                                      const std::string& target,
                                      std::vector<std::string>& notes,
                                      const v1::BatchSpec& candidate) {
  v1::FindBuildRequest request;
  request.set_target(target);
  if (ref.starts_with(kMergeBase)) {
    const auto build = FindMergeBase(lab, ref.substr(kMergeBase.size()),
                                     candidate.commit(), request, notes);
    RETURN_IF_ERROR(Annotate(build.status(), "@" + ref));
    return SourceFor(*build, "@" + ref, target, notes);
  }
  request.set_candidate_commit(candidate.commit());
  if (ref == candidate.branch()) {
    *request.mutable_candidate_place() = candidate.place();
  }
  v1::FindBuildResponse found;
  RETURN_IF_ERROR(WithGitFallback(ref, [&](const std::string& name) {
    request.set_ref(name);
    ASSIGN_OR_RETURN(found, Find(lab, request));
    return absl::OkStatus();
  }));
  const std::string& commit = found.build().commit();
  if (!commit.empty() && !commit.starts_with(ref) && !ref.starts_with(commit)) {
    notes.push_back(absl::StrCat("@", ref, " is commit ", ShortCommit(commit)));
  }
  return SourceFor(found.build(), "@" + ref, target, notes);
}

absl::Status SetBranchBases(LabClient& lab, const std::string& candidate_commit,
                            const std::vector<v1::JobSpec*>& jobs,
                            std::vector<std::string>& notes) {
  const std::string& branch = jobs.front()->against();
  const std::string& target = jobs.front()->target();
  v1::FindBuildRequest request;
  request.set_last_good_of(branch);
  request.set_target(target);
  request.set_candidate_commit(candidate_commit);
  for (const v1::JobSpec* job : jobs) {
    v1::JobSpec& named = *request.add_jobs();
    named.set_suite(job->suite());
    named.set_name(job->name());
  }
  ASSIGN_OR_RETURN(const v1::FindBuildResponse found, Find(lab, request));
  // A description of each chosen base, by batch.
  std::map<uint64_t, std::string> bases;
  size_t dropped = 0;
  size_t unknown = 0;
  for (int i = 0; i < found.last_good_size(); ++i) {
    const v1::StoredBuild& build = found.last_good(i);
    if (build.tree().empty()) {
      ++(build.content().empty() ? unknown : dropped);
      continue;
    }
    bases[build.batch()] =
        absl::StrCat(BatchName(build.batch()),
                     build.commit().empty()
                         ? ""
                         : " (commit " + ShortCommit(build.commit()) + ")");
    *jobs.at(i)->mutable_base()->mutable_build() =
        SourceFor(build, "@" + branch, target, notes);
  }
  if (!bases.empty()) {
    notes.push_back(absl::StrCat(
        "On ", target, ", the base is @", branch, ": the build of ",
        bases.rbegin()->second,
        bases.size() > 1
            ? ", or for jobs that failed there, of a batch back to " +
                  bases.begin()->second
            : ""));
  }
  for (const auto& [count, why] :
       {std::pair(dropped, "`gc` has dropped the newest build of "),
        std::pair(unknown, "no stored build has run there with --branch ")}) {
    if (count == 0) continue;
    notes.push_back(absl::StrCat("A suspect cannot be confirmed in ", count,
                                 " of ", Count(jobs.size(), "job"), " on ",
                                 target, ": ", why, branch));
  }
  return absl::OkStatus();
}

}  // namespace samerig::cli
