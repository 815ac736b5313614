#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>

#include "common/rpc/address.h"
#include "coordinator/service/access/keyring.h"
#include "coordinator/service/server/certificates.h"
#include "coordinator/service/server/metrics.h"
#include "coordinator/service/server/router.h"

namespace samerig::server {

// The gRPC server: TLS, health, reflection, and the check of each call's token
// and role. Thread-safe.
class Transport {
 public:
  // All four arguments must outlive it.
  Transport(const Router& router, access::Keyring& keyring,
            engine::Engine& engine, Metrics& metrics);
  ~Transport();

  // Returns `address` with its port filled in.
  absl::StatusOr<rpc::Address> Listen(rpc::Address address,
                                      const Certificates& certificates);

  // Finishes each call whose token has been revoked, removed or has expired.
  void EndCallsOfInvalidTokens();

  // Finishes every call, and waits until no handler can be started.
  void Stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace samerig::server
