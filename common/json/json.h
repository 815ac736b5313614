// JSON to print. Whatever goes in, the text is valid: a number that is not
// finite becomes null, and bytes that are not UTF-8 become U+FFFD. Only json.cc
// includes nlohmann's headers, which are slow to compile.
//
//   Json::Object({{"name", name}, {"tags", Json::List(tags)},
//                 {"jobs", Json::List(jobs, JobJson)}}).Dump();
#pragma once

#include <absl/strings/string_view.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace samerig {

class Json {
 public:
  struct Field;

  // Null.
  Json();
  // NOLINTBEGIN(google-explicit-constructor): values are written as literals.
  Json(bool value);
  Json(double value);
  Json(int64_t value);
  Json(uint64_t value);
  Json(int32_t value) : Json(int64_t{value}) {}
  Json(uint32_t value) : Json(uint64_t{value}) {}
  Json(absl::string_view text);
  Json(const char* text) : Json(absl::string_view(text)) {}
  Json(const std::string& text) : Json(absl::string_view(text)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(google-explicit-constructor)
  Json(Json&& other) noexcept;
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // Fields keep their order.
  static Json Object(std::initializer_list<Field> fields = {});
  static Json List();
  template <typename Range, typename Convert>
  static Json List(const Range& items, const Convert& convert) {
    Json list = List();
    for (const auto& item : items) list.Add(convert(item));
    return list;
  }
  template <typename Range>
  static Json List(const Range& items) {
    return List(items, [](const auto& item) { return Json(item); });
  }
  // From any map of strings, sorted by key.
  template <typename StringMap>
  static Json Map(const StringMap& map) {
    Json object = Object();
    for (const auto& [key, value] :
         std::map<std::string, std::string>(map.begin(), map.end())) {
      object.Set(key, value);
    }
    return object;
  }
  // `value` if `present`, else null: for a proto's optional fields.
  static Json If(bool present, Json value);
  // "2025-08-04T01:59:20Z", or null for 0.
  static Json Time(int64_t unix_ms);

  // Set is for an object, and Add for a list.
  void Set(absl::string_view key, Json value);
  void Add(Json value);

  // Ends with a line feed. With no `indent` it is one line.
  std::string Dump(bool indent = true) const;

 private:
  explicit Json(std::unique_ptr<nlohmann::ordered_json> value);
  std::unique_ptr<nlohmann::ordered_json> value_;
};

struct Json::Field {
  absl::string_view key;
  // Mutable so that it can be moved out of an initializer list.
  mutable Json value;
};

}  // namespace samerig
