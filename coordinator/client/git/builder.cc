#include "coordinator/client/git/builder.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/shell/shell.h"
#include "coordinator/client/console/command.h"
#include "coordinator/client/console/interrupt.h"
#include "coordinator/client/git/checkout.h"
#include "coordinator/client/git/child.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/git/incremental.h"
#include "coordinator/client/git/mirror.h"
#include "coordinator/client/git/revisions.h"
#include "coordinator/client/git/toolchain.h"

namespace samerig::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kNotFoundByShell = 127;

Path CheckoutIn(const Path& folder) { return folder / "source"; }

// Returns `typed` relative to the top of a checkout, with no `..` and no slash
// at its end.
absl::StatusOr<std::string> NormalOutput(const std::string& typed,
                                         const Path& top) {
  std::error_code error;
  Path output = typed;
  if (output.is_absolute())
    output = fs::weakly_canonical(output, error).lexically_relative(top);
  output = (output / "").lexically_normal();
  if (!output.has_filename()) output = output.parent_path();
  if (!output.empty() && *output.begin() != "..") return output;
  return absl::InvalidArgumentError(absl::StrCat(
      "--build-output ", Quote(typed),
      " is not inside the checkout; each side is built in a checkout of its "
      "own, so give a folder relative to its top, as in `build`"));
}

// Refuses a command that names the user's source folder by its absolute path,
// as `cmake -S $PWD` does once their shell expands it. Both sides would be
// built from the working tree, so no change could show.
absl::Status CheckNamesNoSources(const std::string& command, const Path& top) {
  for (size_t at = command.find(top.native()); at != std::string::npos;
       at = command.find(top.native(), at + 1)) {
    const size_t end =
        command.find_first_of(" \t\n\"';&|):", at + top.native().size());
    const std::string folder = command.substr(at, end - at);
    if (std::error_code error;
        !fs::is_directory(folder, error) ||
        GitValueIn(top, {"--literal-pathspecs", "ls-files", "--", folder})
            .empty())
      continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "--build names ", Quote(folder),
        ", so every side would be built from your working tree; it runs at the "
        "top of each side's own checkout, so use a relative path"));
  }
  return absl::OkStatus();
}

// Returns a hint for a user in a subfolder, who may expect the command to run
// there and not at the top of the checkout.
std::string SubfolderHint(const Path& top) {
  std::error_code error;
  const Path here = fs::current_path(error).lexically_relative(top);
  if (here.empty() || here == ".") return "";
  const std::string folder = ShellQuote(here.native());
  return absl::StrCat(
      ". It runs at the top of the checkout; to build in this folder, start it "
      "with `cd ",
      folder, " &&` and give --build-output ", folder);
}

// Whether git tracks files in `folder`, other than those that only keep an
// output folder in a repository, such as .gitkeep.
bool HoldsSources(const Path& top, const std::string& folder) {
  const std::string tracked =
      GitIn(top, {"--literal-pathspecs", "ls-files", "-z", "--", folder})
          .value_or("");
  return std::ranges::any_of(SplitEntries(tracked), [](const Path& file) {
    const std::string name = file.filename();
    return !name.starts_with('.') && !name.starts_with("README");
  });
}

absl::Status WithAdvice(const absl::Status& status, absl::string_view advice) {
  if (!IsFailedBuild(status)) return status;
  return {status.code(), absl::StrCat(status.message(), ". ", advice)};
}

}  // namespace

bool IsFailedBuild(const absl::Status& status) {
  return absl::IsUnknown(status);
}

absl::StatusOr<Builder> Builder::Open(BuildRecipe recipe) {
  ASSIGN_OR_RETURN(Path top, WorkingTreeTop());
  ASSIGN_OR_RETURN(recipe.output, NormalOutput(recipe.output, top));
  RETURN_IF_ERROR(CheckNamesNoSources(recipe.command, top));
  ASSIGN_OR_RETURN(BuildCache cache, BuildCache::Open());
  return Builder(std::move(recipe), std::move(top), std::move(cache));
}

Builder::Builder(BuildRecipe recipe, Path top, BuildCache cache)
    : recipe_(std::move(recipe)),
      top_(std::move(top)),
      cache_(std::move(cache)),
      key_(absl::StrCat(ShellQuote(recipe_.command), " ",
                        ShellQuote(recipe_.output), "\n",
                        DescribeTools(recipe_.command))) {}

Path Builder::OutputIn(const Path& checkout) const {
  return recipe_.output == "." ? checkout : checkout / recipe_.output;
}

absl::Status Builder::Run(const Path& checkout, const std::string& commit,
                          const std::string& name) const {
  // Some callers treat a failed git command as empty output, so after an
  // interrupt the checkout may be incomplete.
  if (Interrupted()) return absl::CancelledError("the build was interrupted");
  if (!recipe_.command.empty()) {
    Note(absl::StrCat("Building ", name));
    // ShellWords makes the command fail if any step fails. Otherwise the
    // previous build could be left in place and measured.
    const absl::StatusOr<int> code = RunChild(
        {.argv = ShellWords(recipe_.command),
         .folder = checkout,
         .env = {"SAMERIG_COMMIT=" + commit, "PWD=" + checkout.native()},
         .other_repository = true,
         .redacted = true});
    if (absl::IsCancelled(code.status()))
      return absl::CancelledError("the build was interrupted");
    RETURN_IF_ERROR(code.status());
    if (*code != 0) {
      return absl::UnknownError(absl::StrCat(
          name, " does not build: ", Quote(recipe_.command), " exited ", *code,
          *code == kNotFoundByShell ? " (a program was not found)" : "", " in ",
          checkout.native(), ", and its output is above", SubfolderHint(top_)));
    }
  }
  if (std::error_code error; fs::is_directory(OutputIn(checkout), error))
    return absl::OkStatus();
  return absl::UnknownError(absl::StrCat(
      "the build of ", name, " left no folder ", Quote(recipe_.output), " in ",
      checkout.native(),
      "; --build-output is the folder that --build fills, from the top of the "
      "checkout"));
}

absl::StatusOr<MadeBuild> Builder::BuildCommit(const std::string& commit,
                                               const std::string& name) const {
  const std::string key = key_ + commit;
  if (recipe_.afresh) RETURN_IF_ERROR(cache_.Forget(key));
  bool built = false;
  const auto fill = [&](const Path& folder) {
    built = true;
    cache_.Trim();
    RETURN_IF_ERROR(Annotate(CheckOut(top_, commit, CheckoutIn(folder)),
                             "cannot check out " + name));
    return WithAdvice(
        Run(CheckoutIn(folder), commit, name),
        "That is a clean checkout, so --build must do all of the "
        "work, configuring included; or choose a commit that builds");
  };
  ASSIGN_OR_RETURN(BuildCache::Entry entry, cache_.Make(key, fill));
  if (!built && !recipe_.command.empty())
    Note(absl::StrCat("Using the cached build of ", name));
  cache_.Trim();
  return MadeBuild{OutputIn(CheckoutIn(entry.folder)), std::move(entry.lock),
                   commit};
}

absl::StatusOr<MadeBuild> Builder::BuildWorkingTree() const {
  const std::string key = key_ + top_.native();
  if (recipe_.afresh) RETURN_IF_ERROR(cache_.Forget(key));
  ASSIGN_OR_RETURN(const Path home, Home());
  MadeBuild made = {.commit = GitCommit("HEAD").value_or("")};
  const auto fill = [&](const Path& folder) -> absl::Status {
    std::error_code error;
    Mirror mirror = {top_,
                     CheckoutIn(folder),
                     folder / "copied",
                     {fs::canonical(home, error)}};
    if (!HoldsSources(top_, recipe_.output))
      mirror.not_sources.push_back(OutputIn(top_));
    const absl::StatusOr<bool> changed = UpdateMirror(mirror);
    // A copy that is half made must not be built on.
    if (!changed.ok()) {
      RemoveAll(folder).IgnoreError();
      return Annotate(changed.status(), "cannot copy the working tree");
    }
    made.changed = *changed;
    const absl::Status ran =
        Run(mirror.folder, made.commit, "the working tree");
    MarkBuilt(mirror);
    return WithAdvice(
        ran,
        "That is a copy of your working tree, without what git "
        "ignores or a build made; mend the error and run this again, "
        "or add --rebuild to start from nothing");
  };
  ASSIGN_OR_RETURN(BuildCache::Entry entry, cache_.Update(key, fill));
  cache_.Trim();
  made.folder = OutputIn(CheckoutIn(entry.folder));
  made.lock = std::move(entry.lock);
  return made;
}

std::optional<MadeBuild> Builder::FindKept(const std::string& commit) const {
  auto kept = cache_.Find(key_ + commit).value_or(std::nullopt);
  if (!kept) return std::nullopt;
  return MadeBuild{OutputIn(CheckoutIn(kept->folder)), std::move(kept->lock),
                   commit};
}

absl::StatusOr<MadeBuild> Builder::BuildIncrementally(
    const std::string& commit, const Path& scratch) const {
  ASSIGN_OR_RETURN(auto kept, cache_.Find(key_ + commit));
  if (kept && !recipe_.afresh) {
    return MadeBuild{OutputIn(CheckoutIn(kept->folder)), std::move(kept->lock),
                     commit};
  }
  const auto fill = [&](const Path& folder) {
    const Path checkout = CheckoutIn(folder);
    const auto check_out = [&] {
      return Annotate(CheckOut(top_, commit, checkout),
                      "cannot check out " + ShortCommit(commit));
    };
    const SourceChanges changes = ChangesUpTo(commit, checkout);
    RETURN_IF_ERROR(check_out());
    if (recipe_.afresh || !CanBuildOnTop(checkout, changes)) {
      RETURN_IF_ERROR(RemoveAll(checkout));
      RETURN_IF_ERROR(check_out());
    }
    return Run(checkout, commit, ShortCommit(commit));
  };
  std::error_code error;
  ASSIGN_OR_RETURN(
      BuildCache::Entry entry,
      BuildCache(fs::weakly_canonical(scratch, error), 0).Update(key_, fill));
  return MadeBuild{OutputIn(CheckoutIn(entry.folder)), std::move(entry.lock),
                   commit};
}

}  // namespace samerig::cli
