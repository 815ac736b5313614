#include "common/base/substitute.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

namespace samerig {
namespace {

// Removes the next `${name}` from `text`, with what precedes it, and returns
// the name. Empty if there is none.
absl::string_view TakeVariable(absl::string_view& text) {
  for (size_t open = text.find("${"); open != text.npos;
       open = text.find("${", open + 2)) {
    size_t end = open + 2;
    while (end < text.size() &&
           (absl::ascii_isalnum(text[end]) || text[end] == '_' ||
            text[end] == '.' || text[end] == '-')) {
      ++end;
    }
    if (end == open + 2 || end == text.size() || text[end] != '}') continue;
    const absl::string_view name = text.substr(open + 2, end - open - 2);
    text.remove_prefix(end + 1);
    return name;
  }
  return {};
}

}  // namespace

std::string Substitute(absl::string_view text, const Variables& variables) {
  std::string result;
  absl::string_view rest = text;
  for (auto name = TakeVariable(rest); !name.empty();
       name = TakeVariable(rest)) {
    const auto known = variables.find(std::string(name));
    if (known == variables.end()) continue;
    absl::StrAppend(&result, text.substr(0, name.data() - 2 - text.data()),
                    known->second);
    text = rest;
  }
  absl::StrAppend(&result, text);
  return result;
}

std::vector<std::string> VariablesIn(absl::string_view text) {
  std::vector<std::string> names;
  for (auto name = TakeVariable(text); !name.empty();
       name = TakeVariable(text)) {
    names.emplace_back(name);
  }
  return names;
}

}  // namespace samerig
