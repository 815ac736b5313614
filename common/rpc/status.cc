#include "common/rpc/status.h"

#include "common/base/text.h"

namespace samerig::rpc {

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

grpc::Status ToGrpc(const absl::Status& status) {
  // Trailers hold 8 KiB, and percent-encoding may triple a message.
  constexpr size_t kLongest = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          ValidUtf8(status.message().substr(0, kLongest))};
}

}  // namespace samerig::rpc
