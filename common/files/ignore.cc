#include "common/files/ignore.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fnmatch.h>

#include <span>

namespace samerig::files {
namespace {

using Parts = std::span<const std::string>;

bool Matches(Parts pattern, Parts path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] != "**") {
    return fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 &&
           Matches(pattern.subspan(1), path.subspan(1));
  }
  return pattern.size() == 1 || Matches(pattern.subspan(1), path) ||
         Matches(pattern, path.subspan(1));
}

}  // namespace

void IgnoreRules::Add(absl::string_view lines) {
  absl::ConsumePrefix(&lines, "\xEF\xBB\xBF");
  for (absl::string_view line :
       absl::StrSplit(lines, absl::ByAnyChar("\r\n"))) {
    if (absl::StartsWith(line, "#")) continue;
    while (absl::EndsWith(line, " ") && !absl::EndsWith(line, "\\ ")) {
      line.remove_suffix(1);
    }
    Rule rule;
    rule.negated = absl::ConsumePrefix(&line, "!");
    rule.only_folders = absl::ConsumeSuffix(&line, "/");
    rule.parts = absl::StrSplit(line, '/', absl::SkipEmpty());
    if (rule.parts.empty()) continue;
    // A name alone matches at any depth.
    if (!absl::StrContains(line, '/')) {
      rule.parts.insert(rule.parts.begin(), "**");
    }
    rule.by_name = rule.parts.size() == 2 && rule.parts[0] == "**" &&
                   rule.parts[1] != "**";
    rule.literal =
        rule.parts.back().find_first_of("*?[\\") == std::string::npos;
    rules_.push_back(std::move(rule));
  }
}

bool IgnoreRules::Ignores(const std::string& path, bool is_folder) const {
  const char* name = path.c_str() + (path.rfind('/') + 1);
  // Test the last name first, which cheaply rejects nearly every path.
  const auto matches = [&](const Rule& rule) {
    const std::string& last = rule.parts.back();
    if (rule.literal ? last != name : fnmatch(last.c_str(), name, 0) != 0)
      return false;
    if (rule.by_name) return true;
    const std::vector<std::string> parts = absl::StrSplit(path, '/');
    return Matches(rule.parts, parts);
  };
  bool ignored = false;
  for (const Rule& rule : rules_) {
    if (ignored == rule.negated && (is_folder || !rule.only_folders) &&
        matches(rule)) {
      ignored = !ignored;
    }
  }
  return ignored;
}

}  // namespace samerig::files
