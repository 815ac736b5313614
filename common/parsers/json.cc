#include "common/parsers/json.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <nlohmann/json.hpp>

#include "common/base/text.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

constexpr size_t kMaxJsonBytes = size_t{256} << 20;
constexpr int kMaxDepth = 64;

bool IsNotFinite(absl::string_view word) {
  absl::ConsumePrefix(&word, "-");
  return absl::EqualsIgnoreCase(word, "nan") ||
         absl::EqualsIgnoreCase(word, "inf") ||
         absl::EqualsIgnoreCase(word, "infinity");
}

// Finds where a value ends, and rewrites it as strict JSON. Its grammar is left
// to the library.
class Extractor {
 public:
  explicit Extractor(absl::string_view text)
      : text_(text.substr(0, kMaxJsonBytes)) {}

  // Returns whether the brackets closed before anything that JSON cannot hold.
  bool Run() {
    int depth = 0;
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (absl::ascii_isspace(c) || absl::StrContains("{}[]:,", c)) {
        strict_ += c;
        ++at_;
        if ((c == '{' || c == '[') && ++depth > kMaxDepth) return false;
        if ((c == '}' || c == ']') && --depth == 0) return true;
      } else if (c == '"' ? !TakeString() : !TakeWord()) {
        return false;
      }
    }
    return false;
  }

  const std::string& strict() const { return strict_; }
  size_t end() const { return at_; }

 private:
  bool TakeString() {
    std::string content;
    for (++at_; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      const char c = text_[at_];
      if (c == '\n') return false;
      if (c == '\\' && at_ + 1 < text_.size() &&
          absl::StrContains("\"\\/bfnrtu", text_[at_ + 1])) {
        content += c;
        content += text_[++at_];
      } else {
        content += c == '\\' ? "\\\\"
                             : std::string(1, absl::ascii_iscntrl(c) ? ' ' : c);
      }
    }
    if (at_ == text_.size()) return false;
    ++at_;
    absl::StrAppend(&strict_, "\"", ValidUtf8(content), "\"");
    return true;
  }

  bool TakeWord() {
    size_t end = at_;
    while (end < text_.size() && (absl::ascii_isalnum(text_[end]) ||
                                  absl::StrContains("+-.", text_[end])))
      ++end;
    const absl::string_view word = text_.substr(at_, end - at_);
    if (IsNotFinite(word)) {
      absl::StrAppend(&strict_, "\"", word, "\"");
    } else if (word == "true" || word == "false" || word == "null" ||
               (!word.empty() &&
                word.find_first_not_of("0123456789+-.eE") == word.npos)) {
      absl::StrAppend(&strict_, word);
    } else {
      return false;
    }
    at_ = end;
    return true;
  }

  absl::string_view text_;
  size_t at_ = 0;
  std::string strict_;
};

void Visit(const std::string& strict, Report& report,
           absl::FunctionRef<void(Json)> visit) {
  nlohmann::json value;
  try {
    value = nlohmann::json::parse(strict);
  } catch (const nlohmann::json::parse_error& error) {
    report.Fail("", "this is not valid JSON", LineAt(strict, error.byte - 1));
    return;
  } catch (const nlohmann::json::exception& error) {
    report.Fail("", "the JSON cannot be read", error.what());
    return;
  }
  visit(Json(&value));
}

}  // namespace

Json Json::operator[](const char* key) const {
  if (value_ == nullptr) return Json();
  const auto found = value_->find(key);
  return Json(found == value_->end() ? nullptr : &*found);
}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (value_ == nullptr || !value_->is_array()) return items;
  for (const nlohmann::json& item : *value_) items.emplace_back(&item);
  return items;
}

std::vector<std::pair<std::string, Json>> Json::Members() const {
  std::vector<std::pair<std::string, Json>> members;
  if (value_ == nullptr || !value_->is_object()) return members;
  for (auto member = value_->begin(); member != value_->end(); ++member)
    members.emplace_back(member.key(), Json(&*member));
  return members;
}

bool Json::present() const { return value_ != nullptr && !value_->is_null(); }

bool Json::is_number() const {
  return present() &&
         (value_->is_number() || (value_->is_string() && IsNotFinite(Text())));
}

std::string Json::Text() const {
  if (!present()) return "";
  return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

bool ForEachJson(absl::string_view text, absl::string_view key, Report& report,
                 absl::FunctionRef<void(Json)> visit) {
  const std::string quoted = absl::StrCat("\"", key, "\"");
  bool found = false;
  for (text = WithoutMark(text);
       !(text = absl::StripLeadingAsciiWhitespace(text)).empty();) {
    if (text.front() != '{' && text.front() != '[') {
      text.remove_prefix(std::min(text.size(), text.find('\n')));
      continue;
    }
    Extractor extractor(text);
    const bool whole = extractor.Run();
    if (absl::StrContains(extractor.strict(), quoted)) {
      found = true;
      if (!whole) {
        const bool cut = extractor.end() == text.size();
        report.Fail(
            "",
            cut ? "the JSON stops before its end"
                : "other text is mixed into the JSON, or it is over 256 MiB; "
                  "have the tool write it to a file, and name that in `output`",
            cut ? LastLine(text) : LineAt(text, extractor.end()));
        break;
      }
      Visit(extractor.strict(), report, visit);
    }
    text.remove_prefix(extractor.end());
  }
  return found;
}

}  // namespace samerig::parsers
