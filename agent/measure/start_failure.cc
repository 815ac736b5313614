#include "agent/measure/start_failure.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include "agent/measure/build_index.h"

namespace samerig::measure {

namespace {

// Checks the files themselves, since the command may have redirected the
// shell's error message.
bool RunsAFileWithNoRunBits(const Side& side, const std::string& command) {
  static const RE2 kProgram(R"((?:^|[;&|(\n])\s*(\./[^\s;&|<>)]+))");
  re2::StringPiece rest(command);
  for (std::string program; RE2::FindAndConsume(&rest, kProgram, &program);) {
    const absl::StatusOr<Fd> file = side.view().Open(side.workdir() / program);
    struct stat info{};
    if (file.ok() && fstat(file->get(), &info) == 0 &&
        (info.st_mode & S_IXUSR) == 0)
      return true;
  }
  return false;
}

}  // namespace

bool CouldNotStart(const Side& side, const v1::Failure& failure) {
  // Matches the messages of the agent, of shells and of the dynamic loader.
  static const RE2 kRefused(
      "exited with code 126|Permission denied|Exec format error|bad "
      "interpreter|Too many levels of symbolic links|"
      "required file not found|error while loading shared libraries|"
      "version `[^']*' not found|/usr/bin/env: .*No such file");
  // A missing interpreter reads as if the program itself were missing.
  static const RE2 kNotFound(
      R"re(cannot run "([^"]+)".*No such file|(?s:code 127.*: (\S+): not found))re");

  const std::string text = failure.detail() + "\n" + failure.output_tail();
  if (RE2::PartialMatch(text, kRefused)) return true;
  if (!side.ready()) return false;
  if (RunsAFileWithNoRunBits(side, failure.command())) return true;
  std::string ours;
  std::string shells;
  if (!RE2::PartialMatch(text, kNotFound, &ours, &shells)) return false;
  const Path program = ours + shells;
  const Path folder =
      program.has_parent_path() ? side.workdir() : side.view().build() / "bin";
  const Path path = (folder / program).lexically_normal();
  // A dangling link cannot be opened, so also look for it in the stored build.
  return side.view().Open(folder / program).ok() ||
         BuildIndex(side.stored_build())
             .Holds(path.lexically_relative(side.view().build()));
}

}  // namespace samerig::measure
