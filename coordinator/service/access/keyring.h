#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/service/access/roles.h"
#include "coordinator/service/store/store.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::access {

// The lab's access tokens. Only hashes of their secrets are kept. A machine's
// own token is named `machine/NAME`. Does no I/O, and is thread-safe.
class Keyring {
 public:
  explicit Keyring(const std::vector<store::TokenRecord>& tokens);

  static std::string Hash(absl::string_view secret);

  // Unauthenticated: it is unknown, revoked or expired.
  absl::StatusOr<v1::TokenInfo> Check(const std::string& secret_hash,
                                      int64_t now_ms) const;
  // Like Check, but also finds a revoked or expired token.
  std::optional<v1::TokenInfo> Find(const std::string& secret_hash) const;
  // Sorted by name.
  std::vector<v1::TokenInfo> List() const;

  // Returns the new token's secret. AlreadyExists: a live token has that name.
  // The name of a revoked or expired token may be used again.
  absl::StatusOr<std::string> Create(const v1::CreateTokenRequest& request,
                                     int64_t now_ms);

  // Makes the agent's secret the token of its machine. That token stays valid
  // after the join token expires.
  //
  // AlreadyExists: the name has another secret, and its agent is `connected` or
  // joined with another token.
  // PermissionDenied: an admin revoked this machine.
  absl::Status Join(const Caller& caller, const v1::JoinRequest& request,
                    bool connected, int64_t now_ms);

  // Also revokes the machines that joined with it. NotFound: no such token.
  absl::Status Revoke(const std::string& name);

  // Drops a token, and frees its name. False if there was none.
  bool Forget(const std::string& name);

  // Adds to `writes` the tokens that changed since the last call. First drops
  // the tokens of machines that `writes` removes, unless they have joined
  // again.
  void TakeChanges(store::Writes& writes);

  static std::string MachineToken(const std::string& machine) {
    return "machine/" + machine;
  }

 private:
  void Put(store::TokenRecord record);
  bool Erase(const std::string& name);

  mutable std::mutex mutex_;
  std::map<std::string, store::TokenRecord> by_name_;
  std::unordered_map<std::string, std::string> name_by_hash_;
  std::set<std::string> changed_;
};

}  // namespace samerig::access
