#include "coordinator/client/submit/sides.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/git/revisions.h"

namespace samerig::cli {
namespace {

constexpr std::string_view kGit = "git:";
constexpr char kWorkingTree[] = "git:.";
// With no branch after it, the default branch is meant.
constexpr std::string_view kMergeBase = "git:merge-base:";

bool NamesCommit(const std::string& typed) {
  return typed.starts_with(kGit) || absl::StrContains(typed, "=git:");
}

// The variant of this name, which is added if it is new.
absl::StatusOr<TypedSide*> Variant(const std::string& name,
                                   const BatchFlags& flags,
                                   std::vector<TypedSide>& variants) {
  static const RE2 kName(R"([\w+-][\w.+-]{0,63})");
  if (!RE2::FullMatch(name, kName) || name == "base") {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(name),
        " cannot name a variant; use up to 64 letters, digits and _ + - . "
        "other than `base`, as in gcc-13"));
  }
  const auto known = std::ranges::find(variants, name, &TypedSide::variant);
  if (known != variants.end()) return &*known;
  variants.push_back({"--variant " + name, name, {}, flags.candidate_env});
  return &variants.back();
}

absl::StatusOr<std::vector<TypedSide>> ReadVariants(const BatchFlags& flags) {
  std::vector<TypedSide> variants;
  for (const std::string& typed : flags.variants) {
    const size_t equals = typed.find('=');
    if (equals == std::string::npos || equals + 1 == typed.size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--variant ", Quote(typed),
          " is not NAME=BUILD, as in clang=build-clang or next=git:next"));
    }
    ASSIGN_OR_RETURN(TypedSide * variant,
                     Variant(typed.substr(0, equals), flags, variants));
    variant->builds.push_back(typed.substr(equals + 1));
  }
  static const RE2 kSetting(R"((?s)([^:=]*):([^=]+)=(.*))");
  for (const std::string& typed : flags.variant_env) {
    std::string name;
    std::string key;
    std::string value;
    if (!RE2::FullMatch(typed, kSetting, &name, &key, &value)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--variant-env ", Quote(typed.substr(0, typed.find('='))),
          " is not NAME:KEY=VALUE, as in four:OMP_NUM_THREADS=4"));
    }
    ASSIGN_OR_RETURN(TypedSide * variant, Variant(name, flags, variants));
    variant->env[key] = value;
  }
  // If every variant has its own build, nothing would measure --candidate, so
  // make it a variant too.
  if (!variants.empty() && !flags.candidate.empty() &&
      std::ranges::none_of(variants, [](const TypedSide& variant) {
        return variant.builds.empty();
      })) {
    if (std::ranges::count(variants, "candidate", &TypedSide::variant) != 0) {
      return absl::InvalidArgumentError(
          "--candidate is the variant `candidate`; give the other a new name");
    }
    variants.insert(variants.begin(), {"--candidate", "candidate",
                                       flags.candidate, flags.candidate_env});
  }
  if (variants.size() <= kMaxVariants) return variants;
  return absl::InvalidArgumentError(absl::StrCat(
      "there are ", variants.size(), " variants, and a batch takes ",
      kMaxVariants, "; split them over several batches"));
}

}  // namespace

absl::StatusOr<TypedSides> ChooseSides(const BatchFlags& flags) {
  const auto refuse = absl::InvalidArgumentError;
  const bool builds = !flags.recipe.command.empty();
  TypedSides sides;
  ASSIGN_OR_RETURN(sides.candidates, ReadVariants(flags));
  const bool variants = !sides.candidates.empty();
  const bool settings =
      flags.variants.empty() &&
      (variants || !flags.base_env.empty() || !flags.candidate_env.empty());
  if (!flags.against.empty() && (variants || settings)) {
    return refuse(absl::StrCat(
        "--against screens by history, and a comparison of ",
        variants ? "variants has none; drop --against, and give --base"
                 : "settings has none; drop --against, or use --env"));
  }
  std::vector<std::string> candidate = flags.candidate;
  if (candidate.empty() &&
      (builds || (!variants && std::ranges::any_of(flags.base, NamesCommit))))
    candidate = {kWorkingTree};

  std::vector<std::string> base = flags.base;
  if (base.empty() && settings) {
    base = candidate;
  } else if (base.empty() && builds && flags.against.empty()) {
    base = {std::string(kMergeBase)};
  }
  if (!base.empty() || settings)
    sides.base = {"--base", "", base, flags.base_env};

  if (!variants) {
    if (candidate.empty() && !base.empty()) {
      return refuse(
          "--base needs a --candidate; to measure one build, give it as "
          "--candidate");
    }
    sides.candidates = {{"--candidate", "", candidate, flags.candidate_env}};
    return sides;
  }
  if (!sides.base)
    return refuse("variants are compared with one base; give it as --base");
  for (TypedSide& variant : sides.candidates) {
    if (variant.builds.empty())
      variant.builds = candidate.empty() ? base : candidate;
  }
  return sides;
}

absl::Status SideBuilder::OpenBuilder() {
  if (builder_) return absl::OkStatus();
  ASSIGN_OR_RETURN(builder_, Builder::Open(recipe_));
  return absl::OkStatus();
}

// With --build, naming the checkout (or for the candidate, its build folder)
// means the working tree. Used as it is, that folder would hold a stale build.
bool SideBuilder::MeansWorkingTree(const std::string& folder,
                                   bool is_candidate) const {
  std::error_code error;
  const Path path = std::filesystem::weakly_canonical(
      std::filesystem::absolute(folder, error), error);
  const auto is = [&](const Path& other) { return path / "" == other / ""; };
  return !folder.empty() &&
         (is(builder_->top()) ||
          (is_candidate && is(builder_->OutputIn(builder_->top()))));
}

absl::Status SideBuilder::Find(const std::string& typed, bool is_candidate) {
  const bool is_git = typed.starts_with(kGit);
  if (git_sides_.contains(typed) || (!is_git && recipe_.command.empty()))
    return absl::OkStatus();
  if (typed == kGit) {
    return absl::InvalidArgumentError(
        "git: needs a revision after it, as in git:main");
  }
  RETURN_IF_ERROR(OpenBuilder());
  GitSide side;
  if (!is_git || typed == kWorkingTree) {
    if (!is_git && !MeansWorkingTree(typed, is_candidate))
      return absl::OkStatus();
    side.description = "the working tree";
  } else if (typed.starts_with(kMergeBase)) {
    std::string branch = typed.substr(kMergeBase.size());
    if (branch.empty()) {
      ASSIGN_OR_RETURN(branch, DefaultBranch());
    }
    ASSIGN_OR_RETURN(
        const std::string head,
        FindCommit(head_.empty() || git_sides_.size() > 1 ? "HEAD" : head_));
    ASSIGN_OR_RETURN(side.commit, MergeBase(branch, head));
    side.description = ValidUtf8("the merge base with " + branch);
  } else {
    ASSIGN_OR_RETURN(side.commit, FindCommit(typed.substr(kGit.size())));
    side.description = ValidUtf8(typed);
    if (is_candidate) head_ = side.commit;
  }
  git_sides_[typed] = std::move(side);
  return absl::OkStatus();
}

absl::Status SideBuilder::CheckRecipeIsUsed() const {
  if (!git_sides_.empty() || (recipe_.command.empty() && recipe_.output == "."))
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      recipe_.command.empty() ? "--build-output" : "--build",
      " is for git:REF and the working tree, and no build here is one; a "
      "folder is taken as it is, so drop the flag, or give git:REF"));
}

absl::StatusOr<v1::Source> SideBuilder::Add(const std::string& typed,
                                            Sources& sources) {
  if (typed.starts_with(kGit))
    RETURN_IF_ERROR(Find(typed, /*is_candidate=*/false));
  const auto found = git_sides_.find(typed);
  if (found == git_sides_.end()) return sources.Add(typed);
  GitSide& side = found->second;
  if (side.source) return *side.source;
  if (!made_.contains(side.commit)) {
    ASSIGN_OR_RETURN(
        MadeBuild made,
        side.commit.empty()
            ? builder_->BuildWorkingTree()
            : builder_->BuildCommit(
                  side.commit, absl::StrCat(side.description, " (",
                                            ShortCommit(side.commit), ")")));
    made_[side.commit] = std::move(made);
  }
  const MadeBuild& made = made_[side.commit];
  ASSIGN_OR_RETURN(v1::Source source,
                   sources.Add(made.folder.native(), side.description));
  // Leave out the commit if there are uncommitted changes, or history would
  // store this as that commit's build.
  if (!made.changed) source.set_commit(made.commit);
  source.set_description(made.changed && !made.commit.empty()
                             ? absl::StrCat(side.description, " (",
                                            ShortCommit(made.commit),
                                            " with uncommitted changes)")
                             : side.description);
  return side.source.emplace(std::move(source));
}

std::optional<MadeBuild> SideBuilder::FindKept(
    const std::string& commit) const {
  if (!builder_ || commit.empty() || made_.contains(commit))
    return std::nullopt;
  return builder_->FindKept(commit);
}

std::vector<std::string> SideBuilder::Notes() const {
  const auto base = git_sides_.find(std::string(kMergeBase));
  if (base == git_sides_.end() || git_sides_.size() != 2) return {};
  const std::string& commit = base->second.commit;
  if (!std::ranges::all_of(git_sides_, [&](const auto& side) {
        return side.second.source && side.second.source->commit() == commit;
      }))
    return {};
  return {absl::StrCat("Both sides are commit ", ShortCommit(commit), ", ",
                       base->second.description,
                       ", with no change; to judge that commit itself, give "
                       "--base git:",
                       ShortCommit(commit), "~1")};
}

}  // namespace samerig::cli
