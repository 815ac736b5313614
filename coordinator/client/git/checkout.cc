#include "coordinator/client/git/checkout.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <map>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/client/console/command.h"
#include "coordinator/client/git/git.h"

namespace samerig::cli {
namespace {

namespace fs = std::filesystem;

bool Exists(const Path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

// The path of `name` in the git folder of `origin`.
absl::StatusOr<Path> GitPath(const Path& origin, const std::string& name) {
  ASSIGN_OR_RETURN(const std::string path,
                   GitIn(origin, {"rev-parse", "--git-path", name}));
  return origin / std::string(absl::StripSuffix(path, "\n"));
}

std::string Setting(const Path& origin, const std::string& name) {
  return GitValueIn(origin, {"config", "--get", name});
}

absl::Status Set(const Path& folder, const std::string& name,
                 const std::string& value) {
  return GitIn(folder, {"config", "--", name, value}).status();
}

// Maps each submodule's path to its name.
std::map<std::string, std::string> SubmoduleNames(const Path& folder) {
  std::map<std::string, std::string> names;
  for (const std::string& entry :
       SplitEntries(GitIn(folder, {"config", "-z", "--file", ".gitmodules",
                                   "--get-regexp", R"(^submodule\..*\.path$)"})
                        .value_or(""))) {
    const std::pair<absl::string_view, std::string> setting =
        absl::StrSplit(entry, absl::MaxSplits('\n', 1));
    names[setting.second] = std::string(absl::StripSuffix(
        absl::StripPrefix(setting.first, "submodule."), ".path"));
  }
  return names;
}

absl::Status CheckOutSubmodule(const Path& origin, const Path& folder,
                               const std::string& name, const std::string& path,
                               const std::string& commit) {
  const std::string key = "submodule." + name;
  if (Setting(origin, key + ".update") == "none") return absl::OkStatus();
  // Look in the user's git folder too, which keeps submodules that their
  // working tree no longer has.
  ASSIGN_OR_RETURN(const Path kept, GitPath(origin, "modules/" + name));
  for (const auto& [own, sign] :
       {std::pair(origin / path, ".git"), std::pair(kept, "HEAD")}) {
    if (Exists(own / sign) && GitIn(own, {"cat-file", "-e", commit}).ok())
      return CheckOut(own, commit, folder / path);
  }
  if (const std::string url = Setting(origin, key + ".url"); !url.empty())
    RETURN_IF_ERROR(Set(folder, key + ".url", url));
  Note(absl::StrCat("Fetching the submodule ", path));
  absl::Status fetched =
      GitIn(folder, {"--literal-pathspecs", "submodule", "--quiet", "update",
                     "--init", "--force", "--recursive", "--", path})
          .status();
  if (!absl::IsFailedPrecondition(fetched)) return fetched;
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot get commit ", ShortCommit(commit), " of the submodule ",
      Quote(path), ": ", fetched.message(),
      "; fetch it in your own checkout (`git submodule update --init`, then "
      "`git fetch` in the submodule), or do without it by `git config ",
      ShellQuote(key + ".update"), " none`"));
}

absl::Status CheckOutSubmodules(const Path& origin, const Path& folder) {
  for (const auto& [path, name] : SubmoduleNames(folder)) {
    // An entry is "160000 COMMIT 0\tPATH". .gitmodules could name any path, and
    // only one that is in the index is sure to lie inside the checkout.
    const std::vector<std::string> entries =
        SplitEntries(GitIn(folder, {"--literal-pathspecs", "ls-files",
                                    "--stage", "-z", "--", path})
                         .value_or(""));
    if (entries.size() != 1 || !entries[0].starts_with("160000 ") ||
        !entries[0].ends_with("\t" + path))
      continue;
    const std::vector<std::string> words = absl::StrSplit(entries[0], ' ');
    RETURN_IF_ERROR(CheckOutSubmodule(origin, folder, name, path, words[1]));
  }
  return absl::OkStatus();
}

}  // namespace

// This does not use `git clone --shared`, which copies the objects of a shallow
// clone, and only those of its branches.
absl::Status InitSharedRepository(const Path& origin, const Path& folder) {
  const Path git = folder / ".git";
  const Path alternates = git / "objects/info/alternates";
  // A fetched submodule has a file here, which names its git folder.
  if (std::error_code error; fs::is_regular_file(git, error))
    RETURN_IF_ERROR(RemoveAll(git));
  RETURN_IF_ERROR(RemoveAll(git / "index.lock"));
  ASSIGN_OR_RETURN(const Path objects, GitPath(origin, "objects"));
  if (!Exists(alternates)) {
    RETURN_IF_ERROR(MakeFolders(folder));
    const bool sha256 =
        GitValueIn(origin, {"rev-parse", "--show-object-format"}) == "sha256";
    RETURN_IF_ERROR(GitIn(folder, {"init", "--quiet", "--template=",
                                   sha256 ? "--object-format=sha256"
                                          : "--object-format=sha1"})
                        .status());
    // Relative submodule URLs are resolved against this URL.
    const std::string url = Setting(origin, "remote.origin.url");
    RETURN_IF_ERROR(
        Set(folder, "remote.origin.url", url.empty() ? origin.native() : url));
    RETURN_IF_ERROR(Set(folder, "lfs.storage", objects.parent_path() / "lfs"));
    RETURN_IF_ERROR(MakeFolders(alternates.parent_path()));
  }
  RETURN_IF_ERROR(WriteFile(alternates, objects.native() + "\n"));
  if (const auto shallow = ReadFile(objects.parent_path() / "shallow");
      shallow.ok())
    RETURN_IF_ERROR(WriteFile(git / "shallow", *shallow));
  // Copy the tags, because many builds take their version from `git describe`.
  ASSIGN_OR_RETURN(
      const std::string tags,
      GitIn(origin, {"for-each-ref", "--format=update %(refname) %(objectname)",
                     "refs/tags"}));
  if (tags.empty()) return absl::OkStatus();
  return GitIn(folder, {"update-ref", "--stdin"}, tags).status();
}

absl::Status CheckOut(const Path& origin, const std::string& commit,
                      const Path& folder) {
  RETURN_IF_ERROR(InitSharedRepository(origin, folder));
  // A partial clone fetches a commit's files only when it first reads them, so
  // make `origin` read them all with a diff.
  if (GitIn(origin, {"config", "--get-regexp", R"(^remote\..*\.promisor$)"})
          .ok()) {
    const std::string nothing =
        GitValueIn(origin, {"hash-object", "-t", "tree", "--stdin"});
    RETURN_IF_ERROR(
        GitIn(origin, {"diff", "--shortstat", nothing, commit, "--"}).status());
  }
  RETURN_IF_ERROR(GitIn(folder, {"checkout", "--quiet", "--force", "--detach",
                                 "--no-recurse-submodules", commit})
                      .status());
  return CheckOutSubmodules(origin, folder);
}

}  // namespace samerig::cli
