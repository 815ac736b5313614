#include "common/rpc/runtime.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>

#include <cstdlib>
#include <mutex>

namespace samerig::rpc {

void InitGrpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    if (std::getenv("GRPC_VERBOSITY") == nullptr) {
      gpr_set_log_function([](gpr_log_func_args*) {});
    }
    // gRPC's own resolver ignores nsswitch.conf, which labs rely on.
    setenv("GRPC_DNS_RESOLVER", "native", /*overwrite=*/0);
    // Never shut down: that joins threads, and only delays an exit.
    grpc_init();
  });
}

}  // namespace samerig::rpc
