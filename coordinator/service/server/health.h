// gRPC's health protocol. It needs no token, so its calls must be counted by
// the ConnectionLimiter. gRPC's built-in service waits for a request at a point
// where the call cannot be counted, so it is not used.
#pragma once

#include <memory>

#include "coordinator/service/server/call.h"

namespace samerig::server {

inline constexpr const char* kHealthCheck = "/grpc.health.v1.Health/Check";
inline constexpr const char* kHealthWatch = "/grpc.health.v1.Health/Watch";

void CheckHealth(const std::shared_ptr<Call>& call);
// It answers once, and stays open for as long as the server runs.
void WatchHealth(const std::shared_ptr<Call>& call);

}  // namespace samerig::server
