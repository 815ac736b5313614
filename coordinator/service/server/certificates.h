#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <atomic>
#include <string>

#include "common/base/file.h"
#include "common/rpc/token.h"
#include "coordinator/service/server/options.h"
#include "coordinator/service/store/store.h"

namespace samerig::server {

// The files that the coordinator's TLS reads: the admin's own, or those that it
// issues to itself. The lab's authority is kept in the store, so that a standby
// and a restored backup have it.
class Certificates {
 public:
  explicit Certificates(const Options& options);

  // For the leader, at its start. Makes the authority if the lab has none.
  absl::Status Open(store::Store& store);
  // For a standby, whose health checks need TLS too. It keeps the certificate
  // on disk unless that is due for renewal. NotFound: no leader has made the
  // authority yet.
  absl::Status OpenOnStandby(store::Store& store);
  // Call it often, from one thread. It renews after a third of the lifetime.
  absl::Status RenewIfDue();

  const Path& chain_file() const { return chain_file_; }
  const Path& key_file() const { return key_file_; }
  absl::Duration reread_interval() const;
  // A token with its authority and server name filled in.
  const rpc::Token& trust() const { return trust_; }
  // Thread-safe.
  int64_t expiry_seconds() const { return expiry_seconds_; }

 private:
  absl::Status CheckAdminsOwn();
  absl::Status Issue();

  const Options& options_;
  const Path folder_;
  const bool admins_own_;
  const Path chain_file_;
  const Path key_file_;
  std::string authority_;
  rpc::Token trust_;
  std::atomic<int64_t> expiry_seconds_ = 0;
  absl::Duration next_check_;
};

}  // namespace samerig::server
