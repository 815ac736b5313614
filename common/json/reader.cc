// The library's own tree takes up to 40 times the text, so its events are
// packed instead: each value is a tag, and then its content.
#include "common/json/reader.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <cstring>
#include <istream>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/base/quantity.h"
#include "common/base/text.h"

namespace samerig {
namespace {

// These three tags have no content.
constexpr char kNull = 'n';
constexpr char kTrue = 't';
constexpr char kFalse = 'f';
// Followed by a double.
constexpr char kReal = 'r';
// Followed by a length byte, and then the integer's digits.
constexpr char kWhole = 'w';
// These are followed by a Size, and then by that many bytes of content.
constexpr char kString = 's';
constexpr char kList = '[';
constexpr char kObject = '{';
using Size = uint32_t;

constexpr size_t kLongestText = 2000;

template <typename T>
T Load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof(value));
  return value;
}

// Hands the library one strict token at a time.
class StrictStream : public std::streambuf {
 public:
  StrictStream(JsonTokens& tokens, std::string& limit)
      : tokens_(tokens), limit_(limit) {}

  // Why the library may have refused the last token.
  const char* LikelyMistake() const {
    if (last_.empty()) return tokens_.ended() ? "it stops before its end" : "";
    if (before_last_ == "," && (last_ == "]" || last_ == "}"))
      return "remove the comma after the last item";
    return ValidUtf8(last_) == last_ ? "" : "save it as UTF-8";
  }

 private:
  int_type underflow() override {
    absl::string_view token = tokens_.Next();
    before_last_ = std::exchange(last_, token);
    if (token.size() > kMaxJsonStringBytes) {
      limit_ = FormatBytes(kMaxJsonStringBytes) + " in one string";
    }
    if (token.empty() || !limit_.empty()) return traits_type::eof();
    token = tokens_.Strict(token);
    // A stream that is only read never writes to its buffer.
    char* const start = const_cast<char*>(token.data());
    setg(start, start, start + token.size());
    return traits_type::to_int_type(*start);
  }

  JsonTokens& tokens_;
  std::string& limit_;
  absl::string_view last_;
  absl::string_view before_last_;
};

// A SAX handler for nlohmann::json, which dictates the names of the public
// methods. Returning false stops the parser.
class Packer {
 public:
  Packer(std::vector<char>& packed, std::string& limit, size_t max_values)
      : packed_(packed), limit_(limit), max_values_(max_values) {}

  bool null() { return Begin(kNull); }
  bool boolean(bool value) { return Begin(value ? kTrue : kFalse); }
  bool number_integer(int64_t value) { return AddWhole(value); }
  bool number_unsigned(uint64_t value) { return AddWhole(value); }
  bool number_float(double value, const std::string&) {
    if (!Begin(kReal)) return false;
    Append(&value, sizeof(value));
    return true;
  }
  bool string(const std::string& text) {
    if (!Begin(kString)) return false;
    AppendSized(text);
    return true;
  }
  bool key(const std::string& text) {
    packed_.push_back(kString);
    AppendSized(text);
    return Within(++open_.back().keys, kMaxJsonKeys, " keys in one object");
  }
  bool start_object(size_t) { return Open(kObject); }
  bool end_object() { return Close(); }
  bool start_array(size_t) { return Open(kList); }
  bool end_array() { return Close(); }
  static bool binary(const nlohmann::json::binary_t&) { return false; }
  static bool parse_error(size_t, const std::string&, const std::exception&) {
    return false;
  }

 private:
  struct Container {
    // Where its content starts.
    size_t start;
    size_t keys = 0;
  };

  bool Within(size_t count, size_t most, const char* what) {
    if (count > most) limit_ = absl::StrCat(most, what);
    return count <= most;
  }

  bool Begin(char tag) {
    packed_.push_back(tag);
    return Within(++values_, max_values_, " values");
  }

  void Append(const void* bytes, size_t size) {
    const char* const start = static_cast<const char*>(bytes);
    packed_.insert(packed_.end(), start, start + size);
  }

  void AppendSized(absl::string_view text) {
    const Size size = text.size();
    Append(&size, sizeof(size));
    Append(text.data(), size);
  }

  bool AddWhole(const absl::AlphaNum& digits) {
    if (!Begin(kWhole)) return false;
    packed_.push_back(static_cast<char>(digits.size()));
    Append(digits.data(), digits.size());
    return true;
  }

  bool Open(char tag) {
    if (!Begin(tag)) return false;
    AppendSized("");
    open_.push_back({packed_.size()});
    return Within(open_.size(), kMaxJsonDepth, " levels of nesting");
  }

  bool Close() {
    const size_t start = open_.back().start;
    open_.pop_back();
    const Size size = packed_.size() - start;
    std::memcpy(&packed_[start - sizeof(size)], &size, sizeof(size));
    return true;
  }

  std::vector<char>& packed_;
  std::string& limit_;
  const size_t max_values_;
  std::vector<Container> open_;
  size_t values_ = 0;
};

}  // namespace

JsonDocument::JsonDocument(absl::string_view text, JsonSource source,
                           size_t max_values) {
  if (text.size() > kMaxJsonBytes) {
    fault_ = {FormatBytes(kMaxJsonBytes)};
    return;
  }
  packed_.reserve(text.size() + text.size() / 4);
  std::string limit;
  JsonTokens tokens(text, source);
  StrictStream strict(tokens, limit);
  std::istream stream(&strict);
  Packer packer(packed_, limit, max_values);
  if (!nlohmann::json::sax_parse(stream, &packer) || tokens.damaged() ||
      !limit.empty()) {
    fault_ = {limit, limit.empty() ? strict.LikelyMistake() : "",
              tokens.offset()};
  }
}

absl::string_view JsonView::Content() const {
  switch (tag()) {
    case kReal:
      return {at_ + 1, sizeof(double)};
    case kWhole:
      return {at_ + 2, Load<uint8_t>(at_ + 1)};
    case kString:
    case kList:
    case kObject:
      return {at_ + 1 + sizeof(Size), Load<Size>(at_ + 1)};
    default:
      return {at_ + 1, 0};
  }
}

JsonView::List JsonView::Children() const {
  return {JsonView(Content().data()), Next()};
}

JsonView::List JsonView::Items() const {
  return is_list() ? Children() : List({}, {});
}

JsonView JsonView::operator[](absl::string_view key) const {
  JsonView found;
  if (!is_object()) return found;
  const List children = Children();
  for (auto child = children.begin(); child != children.end(); ++child) {
    const absl::string_view name = (*child).Content();
    ++child;
    if (name == key) found = *child;
  }
  return found;
}

std::map<absl::string_view, JsonView> JsonView::Members() const {
  std::map<absl::string_view, JsonView> members;
  if (!is_object()) return members;
  const List children = Children();
  for (auto child = children.begin(); child != children.end(); ++child) {
    const absl::string_view name = (*child).Content();
    members[name] = *++child;
  }
  return members;
}

bool JsonView::present() const { return exists() && tag() != kNull; }
bool JsonView::is_object() const { return tag() == kObject; }
bool JsonView::is_list() const { return tag() == kList; }
bool JsonView::is_bool() const { return tag() == kTrue || tag() == kFalse; }
bool JsonView::is_true() const { return tag() == kTrue || String() == "true"; }
bool JsonView::is_string() const { return tag() == kString; }

bool JsonView::is_number() const {
  return tag() == kReal || tag() == kWhole || IsNotFinite(String());
}

absl::string_view JsonView::String() const {
  return is_string() ? Content() : "";
}

std::optional<double> JsonView::Number() const {
  if (tag() == kReal) return Load<double>(Content().data());
  double value = 0;
  if (tag() == kWhole && absl::SimpleAtod(Content(), &value)) return value;
  return std::nullopt;
}

std::string JsonView::Text() const {
  std::string text(String());
  if (present() && !is_string()) Write(text);
  return text;
}

void JsonView::Write(std::string& text) const {
  if (is_list() || is_object()) {
    text += tag();
    size_t count = 0;
    for (const JsonView child : Children()) {
      if (text.size() > kLongestText) return;
      if (count > 0) text += is_object() && count % 2 == 1 ? ':' : ',';
      ++count;
      child.Write(text);
    }
    text += is_list() ? ']' : '}';
  } else if (is_string()) {
    text += nlohmann::json(ValidUtf8(String().substr(0, kLongestText))).dump();
  } else if (tag() == kReal) {
    text += nlohmann::json(*Number()).dump();
  } else if (tag() == kWhole) {
    absl::StrAppend(&text, Content());
  } else {
    text += is_bool() ? (is_true() ? "true" : "false") : "null";
  }
}

}  // namespace samerig
