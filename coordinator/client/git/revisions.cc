#include "coordinator/client/git/revisions.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/client/git/git.h"

namespace samerig::cli {
namespace {

using Lines = std::vector<std::string>;

// Returns the names of the remotes, with `origin` first.
Lines Remotes() {
  Lines remotes = Git({"remote"}).value_or(Lines());
  std::ranges::partition(
      remotes, [](const std::string& remote) { return remote == "origin"; });
  return remotes;
}

Lines RemoteTips(const std::string& branch) {
  Lines tips;
  for (const std::string& remote : Remotes()) {
    if (auto tip =
            GitCommit(absl::StrCat("refs/remotes/", remote, "/", branch)))
      tips.push_back(*std::move(tip));
  }
  return tips;
}

// A clone of one branch does not get the others from a plain `git fetch`.
std::string HowToFetch(const std::string& branch) {
  return absl::StrCat(
      "`git fetch origin ",
      ShellQuote(absl::StrCat(branch, ":refs/remotes/origin/", branch)), "`");
}

}  // namespace

absl::StatusOr<Path> WorkingTreeTop() {
  const auto top = Git({"rev-parse", "--show-toplevel"});
  if (top.ok() && !top->empty()) return Path(top->front());
  if (absl::IsCancelled(top.status())) return top.status();
  return absl::FailedPreconditionError(
      absl::StrCat("this must run inside a checkout of the git repository: ",
                   top.status().message()));
}

absl::StatusOr<std::string> FindCommit(const std::string& revision) {
  if (auto commit = GitCommit(revision)) return *std::move(commit);
  RETURN_IF_ERROR(WorkingTreeTop().status());
  if (const Lines tips = RemoteTips(revision); !tips.empty()) return tips[0];
  const auto asked = Git(
      {"rev-parse", "--verify", "--end-of-options", revision + "^{commit}"});
  // Try again without ^{commit}, which a `:/TEXT` revision would take as part
  // of its text.
  const auto plain =
      Git({"rev-parse", "--verify", "--end-of-options", revision});
  if (plain.ok() && plain->size() == 1) {
    if (auto commit = GitCommit(plain->front())) return *std::move(commit);
  }
  const auto nearest = Nearest(
      revision,
      Git({"for-each-ref", "--format=%(refname:short)"}).value_or(Lines()));
  return absl::NotFoundError(WithShallowCloneHint(absl::StrCat(
      "git knows no commit ", Quote(revision), " here",
      asked.ok() ? "" : absl::StrCat(" (", asked.status().message(), ")"), "; ",
      nearest && *nearest != revision
          ? absl::StrCat("did you mean ", Quote(*nearest), "? If not, ")
          : "check the name, or ",
      "fetch it first")));
}

absl::StatusOr<std::string> DefaultBranch() {
  for (const std::string& remote : Remotes()) {
    const std::string prefix = absl::StrCat("refs/remotes/", remote, "/");
    const auto named = Git({"symbolic-ref", "--quiet", prefix + "HEAD"});
    if (named.ok() && named->size() == 1 &&
        named->front().starts_with(prefix) && GitCommit(named->front()))
      return named->front().substr(prefix.size());
  }
  Lines usual = Git({"config", "init.defaultBranch"}).value_or(Lines());
  usual.insert(usual.end(), {"main", "master", "trunk", "develop"});
  for (const std::string& branch : usual) {
    if (GitCommit("refs/heads/" + branch) || !RemoteTips(branch).empty())
      return branch;
  }
  RETURN_IF_ERROR(WorkingTreeTop().status());
  return absl::NotFoundError(WithShallowCloneHint(absl::StrCat(
      "git knows no default branch here, such as main or origin/HEAD; give "
      "--base git:REF or --base git:merge-base:BRANCH, or fetch it with ",
      HowToFetch("main"))));
}

absl::StatusOr<std::string> MergeBase(const std::string& branch,
                                      const std::string& head) {
  // The local branch and a remote's copy may each be behind the other, so use
  // the newest commit shared with any of them. If the user is on the branch
  // itself, skip the local one: their unpushed commits are the change.
  Lines tips = RemoteTips(branch);
  const bool is_on_it =
      Git({"symbolic-ref", "--quiet", "HEAD"}).value_or(Lines()) ==
      Lines{"refs/heads/" + branch};
  if (tips.empty() || !is_on_it) {
    if (auto own = GitCommit(branch)) tips.push_back(*std::move(own));
  }
  if (tips.empty()) {
    return absl::NotFoundError(WithShallowCloneHint(
        absl::StrCat("git knows no branch ", Quote(branch),
                     " here; fetch it first, with ", HowToFetch(branch))));
  }
  tips.insert(tips.begin(), {"merge-base", head});
  const auto base = Git(tips);
  if (base.ok() && !base->empty()) return base->front();
  return absl::NotFoundError(WithShallowCloneHint(
      absl::StrCat("git finds no commit that ", ShortCommit(head),
                   " shares with ", branch, ", so name the base itself")));
}

std::string WithShallowCloneHint(const std::string& cause) {
  if (Git({"rev-parse", "--is-shallow-repository"}).value_or(Lines()) !=
      Lines{"true"})
    return cause;
  return cause +
         "; this clone is too shallow to tell more, so run `git fetch "
         "--unshallow` (fetch-depth: 0 in GitHub Actions)";
}

}  // namespace samerig::cli
