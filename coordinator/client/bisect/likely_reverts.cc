#include "coordinator/client/bisect/likely_reverts.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>

#include "coordinator/client/git/git.h"
#include "coordinator/client/git/revisions.h"

namespace samerig::cli {
namespace {

// The limit is low because each possible revert costs a build and a comparison.
constexpr size_t kMostReverts = 3;
constexpr size_t kMostFiles = 500;

using Lines = std::vector<std::string>;

// Returns, for each commit, the lines that it added ("+FILE\nLINE") or removed
// ("-FILE\nLINE"). A file's hash counts as one more line, so that changes to
// binary files show too.
std::map<std::string, std::set<std::string>> ReadChanges(
    const Path& top, const std::string& range, const Lines& files) {
  Lines arguments = {"--literal-pathspecs",
                     "log",
                     "--first-parent",
                     "--patch",
                     "--diff-merges=first-parent",
                     "--unified=0",
                     "--no-renames",
                     "--no-color",
                     "--no-ext-diff",
                     "--full-index",
                     "--format=commit %H",
                     range,
                     "--"};
  arguments.insert(arguments.end(), files.begin(), files.end());
  std::map<std::string, std::set<std::string>> changes;
  std::string commit;
  std::string file;
  bool in_hunk = false;
  const Lines lines = absl::StrSplit(GitIn(top, arguments).value_or(""), '\n',
                                     absl::SkipEmpty());
  for (const std::string& line : lines) {
    if (line.starts_with("commit ")) {
      commit = line.substr(line.find(' ') + 1);
    } else if (line.starts_with("diff ")) {
      file = line + "\n";
      in_hunk = false;
    } else if (line.starts_with("index ")) {
      // "index OLD..NEW MODE"
      const size_t start = line.find(' ') + 1;
      const size_t length = line.find("..") - start;
      changes[commit].insert("-" + file + line.substr(start, length));
      changes[commit].insert("+" + file +
                             line.substr(start + length + 2, length));
    } else if (line.starts_with("@@")) {
      in_hunk = true;
    } else if (in_hunk && (line[0] == '+' || line[0] == '-')) {
      changes[commit].insert(line[0] + file + line.substr(1));
    }
  }
  return changes;
}

}  // namespace

std::vector<size_t> FindLikelyReverts(std::span<const std::string> commits,
                                      size_t index) {
  const Path top = WorkingTreeTop().value_or(".");
  const std::string& parent = commits[index - 1];
  Lines files = SplitEntries(GitIn(top, {"diff", "--name-only", "--no-renames",
                                         "-z", parent, commits[index], "--"})
                                 .value_or(""));
  if (files.empty()) return {};
  files.resize(std::min(files.size(), kMostFiles));
  auto changes = ReadChanges(top, parent + ".." + commits.back(), files);
  std::set<std::string> opposite;
  for (std::string line : changes[commits[index]]) {
    line[0] = line[0] == '+' ? '-' : '+';
    opposite.insert(std::move(line));
  }
  // How many lines each undoes, negated so that the most come first.
  std::set<std::pair<ptrdiff_t, size_t>> ranked;
  for (size_t later = index + 1; later < commits.size(); ++later) {
    const ptrdiff_t undone = std::ranges::count_if(
        changes[commits[later]],
        [&](const std::string& line) { return opposite.contains(line); });
    // One match means nothing, because any commit that next changes the file
    // removes its hash.
    if (undone > 1) ranked.emplace(-undone, later);
  }
  std::vector<size_t> likely_reverts;
  for (const auto& [undone, later] : ranked) {
    if (likely_reverts.size() < kMostReverts) likely_reverts.push_back(later);
  }
  return likely_reverts;
}

}  // namespace samerig::cli
