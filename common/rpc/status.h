// gRPC's codes are Abseil's, so both directions keep the code and the message.
#pragma once

#include <absl/status/status.h>
#include <grpcpp/support/status.h>

namespace samerig::rpc {

absl::Status FromGrpc(const grpc::Status& status);
// Cuts a message that would not fit in a gRPC trailer.
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace samerig::rpc
