#include "coordinator/service/server/parse.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/wire_format_lite.h>

#include "common/base/quantity.h"

namespace samerig::server {
namespace {

using google::protobuf::internal::WireFormatLite;

constexpr size_t kMaxParsedBytes = size_t{512} << 20;
// Two bytes on the wire can be an empty message that takes hundreds in memory.
// A request below this size is harmless even so.
constexpr size_t kSmallBytes = 64 << 10;
constexpr size_t kBytesPerValue = 48;
constexpr size_t kBytesPerMember = 24;

// Adds to `total` an estimate of the memory that the next message would take
// once parsed. Stops at the limit or at anything malformed. The recursion ends
// because no samerig.v1 message contains its own type.
void AddFootprint(google::protobuf::io::CodedInputStream& input,
                  const google::protobuf::Descriptor& type, size_t& total) {
  total += kBytesPerMember * type.field_count();
  for (uint32_t tag = 0;
       total <= kMaxParsedBytes && (tag = input.ReadTag()) != 0;) {
    total += kBytesPerValue;
    const auto* field =
        type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    if (field != nullptr && field->message_type() != nullptr &&
        WireFormatLite::GetTagWireType(tag) ==
            WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      const auto outer = input.ReadLengthAndPushLimit();
      AddFootprint(input, *field->message_type(), total);
      input.PopLimit(outer);
    } else if (!WireFormatLite::SkipField(&input, tag)) {
      return;
    }
  }
}

}  // namespace

absl::Status Parse(const std::string& bytes,
                   google::protobuf::Message& message) {
  size_t footprint = 0;
  if (bytes.size() > kSmallBytes) {
    google::protobuf::io::CodedInputStream input(
        reinterpret_cast<const uint8_t*>(bytes.data()),
        static_cast<int>(bytes.size()));
    AddFootprint(input, *message.GetDescriptor(), footprint);
  }
  if (footprint > kMaxParsedBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the request would take more than the limit of ",
                     FormatBytes(kMaxParsedBytes), " of memory; split it"));
  }
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request is not a valid ", message.GetTypeName(),
                   "; is some text in it not UTF-8?"));
}

}  // namespace samerig::server
