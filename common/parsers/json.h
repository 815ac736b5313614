// JSON as benchmark tools really write it. Only json.cc pays for the library's
// header.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

#include "common/parsers/parser.h"

namespace samerig::parsers {

// A view of a value. Whatever is absent, or of another type, reads as empty.
class Json {
 public:
  explicit Json(const nlohmann::json* value = nullptr) : value_(value) {}

  Json operator[](const char* key) const;
  std::vector<Json> Items() const;
  std::vector<std::pair<std::string, Json>> Members() const;

  // Neither absent nor null.
  bool present() const;
  // NaN and the infinities included.
  bool is_number() const;
  bool is_true() const { return Text() == "true"; }
  // A string's content, or any other value as it would be written.
  std::string Text() const;

 private:
  const nlohmann::json* value_;
};

// Visits each object or array that starts a line of `text` and has `key` at any
// depth. It may hold NaN, Infinity, stray backslashes and bytes that are not
// UTF-8. One that is damaged fails the launch. Returns whether there was any.
bool ForEachJson(absl::string_view text, absl::string_view key, Report& report,
                 absl::FunctionRef<void(Json)> visit);

}  // namespace samerig::parsers
