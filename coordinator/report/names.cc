#include "coordinator/report/names.h"

#include <absl/strings/ascii.h>

namespace samerig::report {

std::string EnumWord(const google::protobuf::EnumDescriptor& type, int value) {
  if (value == 0) return "";
  const auto* known = type.FindValueByNumber(value);
  if (known == nullptr) return "unknown";
  // Every enumeration starts with PREFIX_UNSPECIFIED.
  const size_t prefix = type.value(0)->name().rfind('_') + 1;
  return absl::AsciiStrToLower(known->name().substr(prefix));
}

}  // namespace samerig::report
