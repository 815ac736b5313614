// The words for the protocol's enumerations, as JSON and reports spell them:
// "regressed", "timeout", "lower". Unspecified is "", and a value from a newer
// coordinator is "unknown".
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include <string>

namespace samerig::report {

std::string EnumWord(const google::protobuf::EnumDescriptor& type, int value);

template <typename Enum>
std::string Word(Enum value) {
  return EnumWord(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

}  // namespace samerig::report
