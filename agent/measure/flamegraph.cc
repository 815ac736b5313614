#include "agent/measure/flamegraph.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <functional>

#include "common/base/text.h"

namespace samerig::measure {
namespace {

constexpr size_t kMaxStacks = 50'000;
constexpr size_t kMaxDepth = 256;
constexpr size_t kMaxNameBytes = 200;

// In pixels.
constexpr double kWidth = 1200;
constexpr double kNarrowest = 0.2;
constexpr double kLetterWidth = 7.3;
constexpr int kRowHeight = 17;
constexpr int kTitleHeight = 34;

std::string CleanName(absl::string_view name) {
  return absl::StrReplaceAll(
      Printable(absl::StripAsciiWhitespace(name).substr(0, kMaxNameBytes)),
      {{";", ":"}});
}

// "\t  7f3a solve(int) (/lib/libx.so)". With no symbol, the file stands in.
std::string FrameName(absl::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  line.remove_prefix(std::min(line.find(' '), line.size()));
  const size_t file_at = std::min(line.rfind(" ("), line.size());
  std::string symbol = CleanName(line.substr(0, file_at));
  absl::string_view file = line.substr(file_at);
  if (symbol != "[unknown]" || !absl::ConsumePrefix(&file, " (/"))
    return symbol;
  file = absl::StripSuffix(file.substr(file.rfind('/') + 1), ")");
  return absl::StrCat("[", CleanName(file), "]");
}

std::string Xml(absl::string_view text) {
  // U+FFFE and U+FFFF are valid UTF-8, and not valid XML.
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\xEF\xBF\xBE", "?"},
                                               {"\xEF\xBF\xBF", "?"}});
}

class Painter {
 public:
  explicit Painter(const Stacks& stacks) {
    for (const auto& [stack, samples] : stacks) {
      total_ += samples;
      rows_ = std::max<int>(rows_, stack.size());
    }
    Row(stacks.begin(), stacks.end(), 0, 0);
  }

  int height() const { return kTitleHeight + rows_ * kRowHeight; }
  uint64_t total() const { return total_; }
  const std::string& boxes() const { return boxes_; }

 private:
  // The stacks are sorted, and these agree in their first `depth` frames.
  void Row(Stacks::const_iterator first, Stacks::const_iterator end,
           size_t depth, uint64_t offset) {
    while (first != end) {
      if (first->first.size() == depth) {
        offset += (first++)->second;
        continue;
      }
      const std::string& name = first->first[depth];
      uint64_t samples = 0;
      auto last = first;
      for (; last != end && last->first[depth] == name; ++last) {
        samples += last->second;
      }
      if (kWidth * samples / total_ >= kNarrowest) {
        Box(name, depth, offset, samples);
        Row(first, last, depth + 1, offset);
      }
      offset += samples;
      first = last;
    }
  }

  // A nested <svg> clips the name to its box.
  void Box(const std::string& name, int depth, uint64_t offset,
           uint64_t samples) {
    const double width = kWidth * samples / total_;
    const std::string text = Xml(name);
    absl::StrAppendFormat(
        &boxes_,
        R"(<svg x="%.1f" y="%d" width="%.1f" height="%d">)"
        R"svg(<title>%s (%d samples, %.2f%%)</title>)svg"
        R"svg(<rect width="100%%" height="100%%" stroke="white" fill="hsl(%d,85%%,65%%)"/>)svg"
        R"(<text x="3" y="12">%s</text></svg>)"
        "\n",
        kWidth * offset / total_, height() - (depth + 1) * kRowHeight, width,
        kRowHeight, text, samples, 100.0 * samples / total_,
        std::hash<std::string>()(name) % 55,
        width > 3 * kLetterWidth ? text : "");
  }

  uint64_t total_ = 0;
  int rows_ = 0;
  std::string boxes_;
};

}  // namespace

Stacks ReadPerfScript(absl::string_view text) {
  Stacks stacks;
  // A sample is the program's name, a line for each frame from the innermost
  // outwards, and an empty line.
  for (const absl::string_view sample :
       absl::StrSplit(text, "\n\n", absl::SkipWhitespace())) {
    std::vector<std::string> stack;
    for (const absl::string_view line :
         absl::StrSplit(sample, '\n', absl::SkipWhitespace())) {
      if (stack.size() == kMaxDepth) break;
      stack.push_back(stack.empty() ? CleanName(line) : FrameName(line));
    }
    std::reverse(stack.begin() + 1, stack.end());
    if (stacks.size() >= kMaxStacks && !stacks.contains(stack)) {
      stack = {"[other stacks]"};
    }
    ++stacks[stack];
  }
  return stacks;
}

std::string FoldStacks(const Stacks& stacks) {
  std::string folded;
  for (const auto& [stack, samples] : stacks) {
    absl::StrAppend(&folded, absl::StrJoin(stack, ";"), " ", samples, "\n");
  }
  return folded;
}

std::string DrawFlamegraph(const Stacks& stacks, absl::string_view title) {
  const Painter painter(stacks);
  return absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" )"
      R"(font-family="monospace" font-size="12">)"
      R"(<rect width="100%%" height="100%%" fill="white"/>)"
      R"(<text x="3" y="20" font-size="15">%s: %s</text>)"
      "\n%s</svg>\n",
      kWidth, painter.height(), Xml(title), Count(painter.total(), "sample"),
      painter.boxes());
}

}  // namespace samerig::measure
