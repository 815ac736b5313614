#include "common/profile/stacks.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "common/base/text.h"

namespace samerig::profile {
namespace {

constexpr size_t kMaxStacks = 50'000;
constexpr size_t kMaxStackBytes = size_t{64} << 20;
constexpr size_t kMaxFunctions = 100'000;
constexpr size_t kMaxDepth = 256;
constexpr size_t kMaxNameBytes = 200;

std::string CleanName(absl::string_view name) {
  return absl::StrReplaceAll(
      Printable(absl::StripAsciiWhitespace(name).substr(0, kMaxNameBytes)),
      {{";", ":"}});
}

struct StackFrame {
  std::string function;
  std::string file;
  bool is_python = false;
};

// Python tells perf "py::parse:/where/it/was/built/reader.py". The folder is
// left out, as it differs between two builds.
std::optional<StackFrame> ReadPythonFrame(absl::string_view symbol) {
  static const RE2 kPython(R"(\s*py::([^:]+):(?:.*/)?([^/]+))", RE2::Latin1);
  std::string function;
  std::string file;
  if (!RE2::FullMatch(std::string(symbol), kPython, &function, &file))
    return std::nullopt;
  return StackFrame{CleanName(absl::StrCat(function, " (", file, ")")),
                    CleanName(file), true};
}

// The interpreter's own functions say nothing of the program, so their time
// goes to the Python function that they run. `places` is innermost first.
void DropInterpreter(std::vector<StackFrame>& frames) {
  const auto first = std::ranges::find_if(frames, [](const StackFrame& frame) {
    return frame.is_python || !(frame.file.starts_with("python3") ||
                                frame.file.starts_with("libpython3") ||
                                frame.file.starts_with("libc.so"));
  });
  if (first != frames.end() && first->is_python)
    frames.erase(frames.begin(), first);
}

// Parses a line such as "\t  7f3a solve(int) (/lib/libx.so)". A frame with no
// symbol is named after its file.
StackFrame ReadFrame(absl::string_view line) {
  static const RE2 kCopy(
      R"((?:\.(?:isra|constprop|part|cold|lto_priv|llvm|localalias)(?:\.\d+)?|@@?[A-Z].*)+$)");
  static const RE2 kVersion(R"(\.so(\.\d+)\.[\d.]+$)");
  line = absl::StripAsciiWhitespace(line);
  line.remove_prefix(std::min(line.find(' '), line.size()));
  const size_t file_at =
      std::min({line.find(" (/"), line.rfind(" ("), line.size()});
  if (absl::StartsWith(line, " py::")) {
    if (auto frame = ReadPythonFrame(line.substr(0, file_at))) return *frame;
  }
  StackFrame frame = {CleanName(line.substr(0, file_at)), ""};
  if (frame.function.find_first_of(".@") != std::string::npos)
    RE2::Replace(&frame.function, kCopy, "");
  absl::string_view file = line.substr(file_at);
  if (!absl::ConsumePrefix(&file, " (/")) return frame;
  frame.file =
      CleanName(absl::StripSuffix(file.substr(file.rfind('/') + 1), ")"));
  if (frame.function == "[unknown]") {
    RE2::Replace(&frame.file, kVersion, ".so\\1");
    frame.function = absl::StrCat("[", frame.file, "]");
  }
  return frame;
}

}  // namespace

void Stacks::AddPerfScript(absl::string_view text) {
  // A sample is the program's name, a line for each frame from the innermost
  // outwards, and an empty line.
  for (const absl::string_view sample :
       absl::StrSplit(text, "\n\n", absl::SkipWhitespace())) {
    std::vector<std::string> stack;
    std::vector<StackFrame> frames;
    for (const absl::string_view line :
         absl::StrSplit(sample, '\n', absl::SkipWhitespace())) {
      if (frames.size() + 1 == kMaxDepth) break;
      if (stack.empty()) {
        stack.push_back(CleanName(line));
      } else {
        frames.push_back(ReadFrame(line));
      }
    }
    DropInterpreter(frames);
    for (StackFrame& frame : frames) {
      if (stack.size() == 1) {
        if (files.size() >= kMaxFunctions && !files.contains(frame.function))
          frame = {"[other functions]", ""};
        files.emplace(frame.function, frame.file);
      }
      stack.push_back(std::move(frame.function));
    }
    std::reverse(stack.begin() + 1, stack.end());
    if ((samples.size() >= kMaxStacks || bytes >= kMaxStackBytes) &&
        !samples.contains(stack)) {
      stack = {"[other stacks]", stack.size() > 1 ? stack.back() : "[unknown]"};
    }
    if (samples[stack]++ > 0) continue;
    for (const std::string& name : stack)
      bytes += sizeof(std::string) + name.size();
  }
}

uint64_t Stacks::Total() const {
  uint64_t total = 0;
  for (const auto& [stack, count] : samples) total += count;
  return total;
}

std::string Stacks::Fold() const {
  std::string folded;
  for (const auto& [stack, count] : samples)
    absl::StrAppend(&folded, absl::StrJoin(stack, ";"), " ", count, "\n");
  return folded;
}

}  // namespace samerig::profile
