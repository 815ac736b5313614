#pragma once

#include <string>

#include "common/json/json.h"

namespace samerig {

// Builds an object whose first field is a long list. The items are kept as
// text, which takes a tenth of the memory of Json values.
class LongJsonList {
 public:
  // `indent` is as for Json::Dump.
  LongJsonList(absl::string_view key, bool indent);

  void Add(const Json& item);
  size_t bytes() const { return text_.size(); }

  // Returns the whole object as Json::Dump would print it. `rest` is an object
  // that holds the fields after the list.
  std::string Finish(const Json& rest = Json::Object()) &&;

 private:
  const bool indent_;
  std::string text_;
};

}  // namespace samerig
