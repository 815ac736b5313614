#pragma once

namespace samerig::rpc {

// The largest message that the coordinator accepts.
inline constexpr int kMaxMessageBytes = 64 << 20;

// Starts gRPC, once, for the rest of the process: silent on stderr unless
// GRPC_VERBOSITY is set, with the system's resolver, and without Abseil's
// deadlock detector. Connection::Open calls it. It starts threads, so block
// signals first.
void InitGrpc();

}  // namespace samerig::rpc
