#include "common/json/tokens.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/text.h"

namespace samerig {
namespace {

bool IsPunctuation(char c) {
  return c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']';
}

bool IsInWord(char c) {
  return absl::ascii_isalnum(c) || c == '+' || c == '-' || c == '.';
}

bool IsPlain(char c) { return c != '\\' && absl::ascii_isprint(c); }

std::string RepairString(absl::string_view quoted) {
  std::string mended;
  for (size_t at = 0; at < quoted.size(); ++at) {
    const char c = quoted[at];
    mended += absl::ascii_iscntrl(c) ? ' ' : c;
    if (c != '\\') continue;
    const bool escapes = absl::StrContains("\"\\/bfnrtu", quoted[at + 1]);
    mended += escapes ? quoted[++at] : '\\';
  }
  return ValidUtf8(mended);
}

}  // namespace

bool IsNotFinite(absl::string_view word) {
  absl::ConsumePrefix(&word, "-");
  return absl::EqualsIgnoreCase(word, "nan") ||
         absl::EqualsIgnoreCase(word, "inf") ||
         absl::EqualsIgnoreCase(word, "infinity");
}

absl::string_view JsonTokens::Next() {
  if (damaged_) return "";
  SkipSpace();
  if (ended()) return "";
  const size_t start = at_;
  if (IsPunctuation(text_[at_])) return text_.substr(at_++, 1);
  damaged_ = text_[at_] == '"' ? !SkipString() : !SkipWord();
  return damaged_ ? "" : text_.substr(start, at_ - start);
}

void JsonTokens::SkipSpace() {
  while (true) {
    while (!ended() && absl::ascii_isspace(text_[at_])) ++at_;
    if (source_ != JsonSource::kSavedFile || ended() || text_[at_] != '/')
      return;
    if (text_.substr(at_, 2) == "//") {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      continue;
    }
    if (text_.substr(at_, 2) != "/*") return;
    const size_t close = text_.find("*/", at_ + 2);
    if (close == text_.npos) return;
    at_ = close + 2;
  }
}

bool JsonTokens::SkipString() {
  bool escaped = false;
  for (++at_; !ended() && text_[at_] != '\n';) {
    const char c = text_[at_++];
    if (c == '"' && !escaped) return true;
    escaped = c == '\\' && !escaped;
  }
  return false;
}

bool JsonTokens::SkipWord() {
  size_t end = at_;
  while (end < text_.size() && IsInWord(text_[end])) ++end;
  const absl::string_view word = text_.substr(at_, end - at_);
  const bool known = std::ranges::all_of(word,
                                         [](char c) {
                                           return !absl::ascii_isalpha(c) ||
                                                  c == 'e' || c == 'E';
                                         }) ||
                     word == "true" || word == "false" || word == "null" ||
                     IsNotFinite(word);
  if (known) at_ = end;
  return known && !word.empty();
}

absl::string_view JsonTokens::Strict(absl::string_view token) {
  if (IsPunctuation(token.front())) return token;
  if (token.front() != '"') {
    // The space keeps two words from running together.
    strict_ = IsNotFinite(token) ? absl::StrCat("\"", token, "\"")
                                 : absl::StrCat(token, " ");
    return strict_;
  }
  if (source_ == JsonSource::kSavedFile || std::ranges::all_of(token, IsPlain))
    return token;
  return strict_ = RepairString(token);
}

}  // namespace samerig
