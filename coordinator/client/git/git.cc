#include "coordinator/client/git/git.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include "common/base/spawn.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/client/git/child.h"

namespace samerig::cli {
namespace {

constexpr size_t kMostWordsBytes = 2000;

absl::StatusOr<std::string> RunGit(Child child,
                                   const std::vector<std::string>& arguments,
                                   const std::string& input) {
  ASSIGN_OR_RETURN(const Fd in, MemoryFile(input));
  ASSIGN_OR_RETURN(const Fd out, MemoryFile());
  ASSIGN_OR_RETURN(const Fd errors, MemoryFile());
  child.input = in.get();
  child.output = out.get();
  child.errors = errors.get();
  // Else a mere `git status` rewrites the user's index.
  child.env = {"GIT_OPTIONAL_LOCKS=0"};
  child.argv.insert(child.argv.end(), arguments.begin(), arguments.end());
  const absl::StatusOr<int> code = RunChild(child);
  if (absl::IsCancelled(code.status()))
    return absl::CancelledError("git was interrupted");
  RETURN_IF_ERROR(code.status());
  if (*code == 0) return ReadMemoryFile(out);
  ASSIGN_OR_RETURN(std::string words, ReadMemoryFile(errors));
  words.resize(std::min(words.size(), kMostWordsBytes));
  words = Printable(absl::StrJoin(
      absl::StrSplit(words, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()),
      " "));
  return absl::FailedPreconditionError(
      words.empty() ? absl::StrCat("`git ", ShellJoin(arguments), "` failed")
                    : absl::StrCat("git says \"", words, "\""));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> Git(
    const std::vector<std::string>& arguments) {
  ASSIGN_OR_RETURN(const std::string output,
                   RunGit({.argv = {"git"}}, arguments, ""));
  return std::vector<std::string>(
      absl::StrSplit(output, '\n', absl::SkipEmpty()));
}

absl::StatusOr<std::string> GitIn(const Path& folder,
                                  const std::vector<std::string>& arguments,
                                  const std::string& input) {
  return RunGit({.argv = {"git", "-C", folder, "-c", "core.hooksPath=/dev/null",
                          "-c", "core.fsmonitor=false"},
                 .other_repository = true},
                arguments, input);
}

std::string GitValueIn(const Path& folder,
                       const std::vector<std::string>& arguments) {
  const std::string output = GitIn(folder, arguments).value_or("");
  return output.substr(0, output.find('\n'));
}

std::vector<std::string> SplitEntries(const std::string& output) {
  return absl::StrSplit(output, '\0', absl::SkipEmpty());
}

std::optional<std::string> GitCommit(const std::string& revision) {
  const auto lines = Git(
      {"rev-parse", "--verify", "--end-of-options", revision + "^{commit}"});
  if (!lines.ok() || lines->size() != 1) return std::nullopt;
  return lines->front();
}

}  // namespace samerig::cli
