#include "common/base/yaml_advice.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

namespace samerig {

std::string YamlAdvice(absl::string_view bytes, int line) {
  absl::string_view text;
  for (const absl::string_view next : absl::StrSplit(bytes, '\n')) {
    text = next;
    if (--line == 0) break;
  }
  if (absl::StartsWith(text, "```")) return "remove the Markdown fence";
  if (absl::StrContains(bytes, "\u00a0"))
    return "the file holds no-break spaces; replace them with plain ones";
  if (absl::StartsWith(bytes, "//") || absl::StrContains(bytes, " // "))
    return "start a comment with #, not //";
  if (absl::StrContains(text, '\t')) return "indent with spaces, not tabs";
  if (absl::StrContains(text, '\\'))
    return "put text that holds a backslash in 'single quotes'";
  if (absl::StrContains(text, "${"))
    return "inside [ ] or { }, put text that holds ${...} in quotes";
  return "check the indentation, brackets and quotes on and above this line";
}

}  // namespace samerig
