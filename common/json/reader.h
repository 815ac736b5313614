// Reads JSON from outside, in about as much memory as its text takes.
//
//   const JsonDocument document(text, JsonSource::kSavedFile);
//   if (document.fault()) ...
//   for (const JsonView run : document.root()["runs"].Items()) ...
#pragma once

#include <absl/strings/string_view.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/json/tokens.h"

namespace samerig {

// The limits of one document.
inline constexpr size_t kMaxJsonBytes = size_t{256} << 20;
inline constexpr size_t kMaxJsonStringBytes = size_t{32} << 20;
inline constexpr size_t kMaxJsonValues = 20'000'000;
inline constexpr size_t kMaxJsonDepth = 64;
// The most keys in one object.
inline constexpr size_t kMaxJsonKeys = 200'000;

// A view of one value, valid for as long as its document lives. A value that is
// absent, or of another type than was asked for, reads as empty.
class JsonView {
 public:
  class List;

  JsonView() = default;

  // Takes linear time. If a key is repeated, the last one counts.
  JsonView operator[](absl::string_view key) const;
  std::map<absl::string_view, JsonView> Members() const;
  List Items() const;

  // Null counts as existing, but not as present.
  bool exists() const { return at_ != nullptr; }
  bool present() const;
  bool is_object() const;
  bool is_list() const;
  bool is_bool() const;
  // NaN and the infinities are both numbers and strings, however written.
  bool is_string() const;
  bool is_number() const;
  // True for both `true` and `"true"`.
  bool is_true() const;

  absl::string_view String() const;
  // Absent unless it is a finite number.
  std::optional<double> Number() const;
  // A string's content, or any other value as it would be written. A list or an
  // object is cut after about 2,000 bytes.
  std::string Text() const;

 private:
  friend class JsonDocument;
  explicit JsonView(const char* at) : at_(at) {}
  char tag() const { return exists() ? *at_ : '\0'; }
  absl::string_view Content() const;
  // The value that follows this one in the document.
  JsonView Next() const {
    return JsonView(Content().data() + Content().size());
  }
  // A list's items, or an object's keys and values in turn.
  List Children() const;
  void Write(std::string& text) const;

  const char* at_ = nullptr;
};

class JsonView::List {
 public:
  class Iterator {
   public:
    explicit Iterator(JsonView item) : item_(item) {}
    JsonView operator*() const { return item_; }
    Iterator& operator++() {
      item_ = item_.Next();
      return *this;
    }
    bool operator==(const Iterator& other) const {
      return item_.at_ == other.item_.at_;
    }

   private:
    JsonView item_;
  };

  List(JsonView first, JsonView past) : first_(first), past_(past) {}
  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return Iterator(past_); }

 private:
  JsonView first_;
  JsonView past_;
};

struct JsonFault {
  // The limit that the text exceeds, as in "64 levels of nesting". Empty if the
  // text is not JSON.
  std::string limit;
  // For the usual mistakes, what is wrong, as in "it stops before its end".
  std::string cause = "";
  // Where in the text reading stopped.
  size_t offset = 0;
};

class JsonDocument {
 public:
  // `text` is one value, and need not outlive the document.
  JsonDocument(absl::string_view text, JsonSource source,
               size_t max_values = kMaxJsonValues);

  const std::optional<JsonFault>& fault() const { return fault_; }
  // Absent after a fault.
  JsonView root() const {
    return fault_ ? JsonView() : JsonView(packed_.data());
  }

 private:
  std::vector<char> packed_;
  std::optional<JsonFault> fault_;
};

}  // namespace samerig
