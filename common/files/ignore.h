#pragma once

#include <absl/strings/string_view.h>

#include <string>
#include <vector>

namespace samerig::files {

// Patterns in the syntax of gitignore, for the paths beneath one folder.
class IgnoreRules {
 public:
  // Later lines override earlier ones.
  void Add(absl::string_view lines);

  // `path` is relative and normalised. Its parent folders are not checked, so
  // the caller must skip the contents of an ignored folder, as git does.
  bool Ignores(const std::string& path, bool is_folder) const;

 private:
  struct Rule {
    // The pattern, split at slashes. `**` stands for any number of folders.
    std::vector<std::string> parts;
    // Whether the pattern is a single name, which matches at any depth.
    bool by_name = false;
    // Whether the last part has no wildcard.
    bool literal = false;
    bool only_folders = false;
    bool negated = false;
  };
  std::vector<Rule> rules_;
};

}  // namespace samerig::files
