// Which builds a batch compares: the flags' defaults, variants, and the builds
// that git must provide.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/client/git/builder.h"
#include "coordinator/client/submit/batch_flags.h"
#include "coordinator/client/submit/sources.h"

namespace samerig::cli {

inline constexpr size_t kMaxVariants = 16;

// The base or one candidate, as it was typed.
struct TypedSide {
  // For messages, as in "--variant fast".
  std::string flag;
  // Empty except in a batch of variants.
  std::string variant;
  // Each `[TARGET=]BUILD`. None means an empty build.
  std::vector<std::string> builds;
  std::map<std::string, std::string> env;
};

struct TypedSides {
  std::optional<TypedSide> base;
  // At least one.
  std::vector<TypedSide> candidates;

  bool has_variants() const { return !candidates[0].variant.empty(); }
};

// Applies the defaults. It reads no file, and does not ask git.
absl::StatusOr<TypedSides> ChooseSides(const BatchFlags& flags);

// Turns a BUILD argument into a v1::Source. It builds `git:` ones itself, and
// passes the rest to Sources. It locks the folders that it built, so it must
// live until they are uploaded.
class SideBuilder {
 public:
  explicit SideBuilder(BuildRecipe recipe = {}) : recipe_(std::move(recipe)) {}

  // Resolves `typed` to a commit, so that a wrong name fails before any build
  // starts. A merge base is taken from the candidate's commit if that is the
  // only one found so far, and otherwise from HEAD.
  absl::Status Find(const std::string& typed, bool is_candidate);
  // Call this after the last Find. FailedPrecondition: a recipe was given, but
  // no side is built with it.
  absl::Status CheckRecipeIsUsed() const;
  absl::StatusOr<v1::Source> Add(const std::string& typed, Sources& sources);

  // Returns the cached build of `commit` from an earlier run, unless that
  // commit is a side of this batch.
  std::optional<MadeBuild> FindKept(const std::string& commit) const;

  // What a reader of the report should know.
  std::vector<std::string> Notes() const;

 private:
  struct GitSide {
    // Empty for the working tree.
    std::string commit;
    std::string description;
    std::optional<v1::Source> source;
  };

  absl::Status OpenBuilder();
  bool MeansWorkingTree(const std::string& folder, bool is_candidate) const;

  BuildRecipe recipe_;
  std::optional<Builder> builder_;
  // Keyed by the argument as it was typed.
  std::map<std::string, GitSide> git_sides_;
  std::string head_;
  // By commit.
  std::map<std::string, MadeBuild> made_;
};

}  // namespace samerig::cli
