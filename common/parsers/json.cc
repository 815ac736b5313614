#include "common/parsers/json.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

struct Extent {
  size_t size = 0;
  bool has_key = false;
  // Whether its brackets closed before any text that cannot be JSON.
  bool whole = false;
};

// `text` starts with a bracket.
Extent MeasureValue(absl::string_view text, absl::string_view quoted_key) {
  Extent extent;
  JsonTokens tokens(text, JsonSource::kToolOutput);
  for (size_t depth = 0; !extent.whole;) {
    const absl::string_view token = tokens.Next();
    if (token.empty()) break;
    const char first = token.front();
    if (first == '{' || first == '[') ++depth;
    if (first == '}' || first == ']') extent.whole = --depth == 0;
    if (first == '"' && token == quoted_key) extent.has_key = true;
  }
  extent.size = tokens.offset();
  return extent;
}

void Visit(absl::string_view text, Report& report,
           absl::FunctionRef<void(JsonView)> visit) {
  const JsonDocument document(text, JsonSource::kToolOutput);
  if (const std::optional<JsonFault>& fault = document.fault()) {
    report.Fail(
        "",
        fault->limit.empty()
            ? absl::StrCat("this is not valid JSON",
                           fault->cause.empty() ? "" : "; ", fault->cause)
            : absl::StrCat("the JSON passes the limit of ", fault->limit,
                           "; split the benchmark"),
        LineAt(text, fault->offset));
  } else {
    visit(document.root());
  }
}

}  // namespace

bool ForEachJson(absl::string_view text, absl::string_view key, Report& report,
                 absl::FunctionRef<void(JsonView)> visit) {
  const std::string quoted = absl::StrCat("\"", key, "\"");
  bool found = false;
  for (text = StripByteOrderMark(text);
       !report.full() &&
       !(text = absl::StripLeadingAsciiWhitespace(text)).empty();) {
    if (text.front() != '{' && text.front() != '[') {
      text.remove_prefix(std::min(text.size(), text.find('\n')));
      continue;
    }
    const Extent extent = MeasureValue(text, quoted);
    found |= extent.has_key;
    if (extent.has_key && !extent.whole) {
      const bool cut = extent.size == text.size();
      report.Fail("",
                  cut ? "the JSON stops before its end"
                      : "other text is mixed into the JSON; have the tool "
                        "write it to a file, and name that in `output`",
                  cut ? LastLine(text) : LineAt(text, extent.size));
      break;
    }
    if (extent.has_key) Visit(text.substr(0, extent.size), report, visit);
    text.remove_prefix(extent.size);
  }
  return found;
}

}  // namespace samerig::parsers
