#include "coordinator/client/git/toolchain.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <cstdlib>
#include <set>
#include <vector>

#include "common/base/file.h"
#include "common/base/text.h"

namespace samerig::cli {
namespace {

std::string ValueOf(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace

std::string DescribeTools(const std::string& command) {
  if (command.empty()) return "";
  std::set<std::string> variables = {"CC",
                                     "CXX",
                                     "FC",
                                     "CUDACXX",
                                     "CFLAGS",
                                     "CXXFLAGS",
                                     "FFLAGS",
                                     "CUDAFLAGS",
                                     "CPPFLAGS",
                                     "LDFLAGS",
                                     "LDLIBS",
                                     "GOFLAGS",
                                     "RUSTFLAGS",
                                     "CMAKE_BUILD_TYPE",
                                     "CMAKE_PREFIX_PATH",
                                     "CMAKE_TOOLCHAIN_FILE",
                                     "CPATH",
                                     "C_INCLUDE_PATH",
                                     "CPLUS_INCLUDE_PATH",
                                     "LIBRARY_PATH",
                                     "PKG_CONFIG_PATH",
                                     "CUDA_HOME"};
  static const RE2 kMention(R"(\$\{?(\w+))");
  re2::StringPiece rest = command;
  for (std::string name; RE2::FindAndConsume(&rest, kMention, &name);)
    variables.insert(name);
  variables.erase("PWD");
  std::string tools;
  for (const std::string& name : variables)
    absl::StrAppend(&tools, name, "=", ShellQuote(ValueOf(name)), "\n");
  std::set<std::string> programs = {"cc",    "c++",     "gcc",  "g++",
                                    "clang", "clang++", "nvcc", "icpx",
                                    "hipcc", "rustc",   "go",   "python3"};
  static const RE2 kWord(R"(([\w./+~-]+))");
  const std::string words = absl::StrJoin(
      {ValueOf("CC"), ValueOf("CXX"), ValueOf("FC"), ValueOf("CUDACXX")}, " ");
  rest = words;
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word);)
    programs.insert(word);
  rest = command;
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word);) {
    if (word.starts_with("~/")) word.replace(0, 1, ValueOf("HOME"));
    if (word.starts_with('/')) programs.insert(word);
  }
  const std::vector<std::string> folders = absl::StrSplit(ValueOf("PATH"), ':');
  for (const std::string& program : programs) {
    for (const std::string& folder : folders) {
      // A file that the command only writes to, such as a log, is no program.
      struct stat info{};
      if (stat((Path(folder) / program).c_str(), &info) != 0 ||
          !S_ISREG(info.st_mode) || (info.st_mode & S_IXUSR) == 0)
        continue;
      absl::StrAppend(&tools, program, info.st_size, " ", info.st_mtime, "\n");
      break;
    }
  }
  return tools;
}

}  // namespace samerig::cli
