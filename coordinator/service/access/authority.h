// The lab's certificate authority. All keys are P-256.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <string>
#include <vector>

namespace samerig::access {

// Makes a certificate authority that is valid for 30 years, and returns its key
// and certificate in PEM.
std::string MakeAuthority(absl::Time now);

// Returns a new key and a server certificate for it, in PEM. The certificate
// names `name` and each of `hosts`, which may be IP addresses. Its validity
// starts in 1970, so that a machine whose clock is behind can join.
absl::StatusOr<std::string> IssueCertificate(
    const std::string& authority, const std::string& name,
    const std::vector<std::string>& hosts, absl::Time expiry);

// The first certificate in a PEM text, without the rest of the chain or a key.
struct Certificate {
  std::string der;
  std::string pem;
  // Its first DNS name, with any `*` filled in. Empty if it has none.
  std::string name;
  absl::Time expiry;
};
absl::StatusOr<Certificate> ReadCertificate(const std::string& pem);

// OK if a client that trusts `authority` would now accept a server with this
// `chain` and `key`. All are PEM.
absl::Status CheckCertificate(const std::string& chain, const std::string& key,
                              const std::string& authority);

}  // namespace samerig::access
