#include "common/json/json.h"

#include <nlohmann/json.hpp>

#include "common/base/quantity.h"
#include "common/base/text.h"

namespace samerig {

using Value = nlohmann::ordered_json;

Json::Json(std::unique_ptr<Value> value) : value_(std::move(value)) {}
Json::Json() : Json(std::make_unique<Value>()) {}
Json::Json(bool value) : Json(std::make_unique<Value>(value)) {}
// The library writes a number that is not finite as null.
Json::Json(double value) : Json(std::make_unique<Value>(value)) {}
Json::Json(int64_t value) : Json(std::make_unique<Value>(value)) {}
Json::Json(uint64_t value) : Json(std::make_unique<Value>(value)) {}
Json::Json(absl::string_view text)
    : Json(std::make_unique<Value>(ValidUtf8(text))) {}
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::Object(std::initializer_list<Field> fields) {
  Json object(std::make_unique<Value>(Value::value_t::object));
  // Growing would copy the values, because their keys are const.
  object.value_->get_ref<Value::object_t&>().reserve(fields.size());
  for (const Field& field : fields)
    object.Set(field.key, std::move(field.value));
  return object;
}

Json Json::List() {
  return Json(std::make_unique<Value>(Value::value_t::array));
}

Json Json::If(bool present, Json value) {
  return present ? std::move(value) : Json();
}

Json Json::Time(int64_t unix_ms) {
  return If(unix_ms != 0, FormatTime(unix_ms));
}

void Json::Set(absl::string_view key, Json value) {
  (*value_)[ValidUtf8(key)] = std::move(*value.value_);
}

void Json::Add(Json value) { value_->push_back(std::move(*value.value_)); }

std::string Json::Dump(bool indent) const {
  // Escape all but ASCII, so that no control or direction character reaches a
  // terminal.
  return value_->dump(indent ? 2 : -1, ' ', /*ensure_ascii=*/true) + "\n";
}

}  // namespace samerig
