#include "coordinator/client/git/incremental.h"

#include <glob.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/client/git/git.h"

namespace samerig::cli {
namespace {

bool MayGoUnnoticed(const std::string& path) {
  static const RE2 kRulesOrHeader(
      R"((?i)(^|/)((gnu)?makefile[^/]*|configure|setup\.(py|cfg)|)"
      R"(pyproject\.toml)$|\.(mk|mak|make|in|h|hh|h\+\+|[hit](pp|xx|cc)|cuh|)"
      R"(inc|inl|def|px[di])$)",
      RE2::Latin1);
  return RE2::PartialMatch(path, kRulesOrHeader);
}

bool SetsCachedDefaults(const Path& file) {
  static const RE2 kRules(
      R"(CMakeLists\.txt|.*\.cmake|CMake.*Presets\.json|meson[._].*)",
      RE2::Latin1);
  static const RE2 kDefault(
      R"((?i:option)\s*\(|\bCACHE\b|_INIT\b|cacheVariables|default_options)",
      RE2::Latin1);
  return RE2::FullMatch(file.filename().native(), kRules) &&
         RE2::PartialMatch(ReadFile(file).value_or(""), kDefault);
}

bool TracksItsOwnInputs(const Path& checkout) {
  const std::string pattern =
      EscapeGlob(checkout.native()) +
      "/{,*/,*/*/}{CMakeCache.txt,build.ninja,.rustc_info.json}";
  glob_t found = {};
  const bool any = glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0;
  globfree(&found);
  return any;
}

}  // namespace

SourceChanges ChangesUpTo(const std::string& commit, const Path& checkout) {
  if (std::error_code error; !exists(checkout / ".git", error)) return {};
  const auto names = [&](const std::string& filter) {
    return SplitEntries(GitIn(checkout, {"diff", "--name-only", "--no-renames",
                                         "-z", filter, "HEAD", commit, "--"})
                            .value_or(""));
  };
  return {.edited = names("--diff-filter=AMT"),
          .any_removed = !names("--diff-filter=D").empty()};
}

bool CanBuildOnTop(const Path& checkout, const SourceChanges& changes) {
  for (const std::string& name : changes.edited) {
    if (SetsCachedDefaults(checkout / name)) return false;
  }
  return (!changes.any_removed &&
          std::ranges::none_of(changes.edited, MayGoUnnoticed)) ||
         TracksItsOwnInputs(checkout);
}

}  // namespace samerig::cli
