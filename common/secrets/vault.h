// Encrypts the secrets of stored jobs.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <optional>
#include <string>
#include <vector>

#include "samerig/v1/job.pb.h"

namespace samerig::secrets {

// The size of a secret, whether or not it is encrypted. It needs no key.
size_t ClearSize(const std::string& value);

// AES-256-SIV, which is authenticated and gives equal values equal ciphertexts,
// so that equal jobs stay equal for history and for `--key`. Thread-safe.
class Vault {
 public:
  // Returns a new random key, as a line for a key file.
  static std::string NewKey();
  // From a key file, which has a key on each line. The first encrypts, and all
  // decrypt. InvalidArgument: there is none, or a line is no key.
  static absl::StatusOr<Vault> Parse(absl::string_view text);

  // Public names of the keys, in their order.
  std::vector<std::string> KeyNames() const;

  // Encrypts each secret that is still in the clear, wherever the job holds it.
  void Seal(v1::JobSpec& job) const;
  // Decrypts the job's secrets. Those that no key opens are masked, and listed
  // in `lost_secrets`.
  void Unseal(v1::JobSpec& job) const;

 private:
  Vault() = default;

  std::string Encrypt(const std::string& value) const;
  std::optional<std::string> Decrypt(const std::string& sealed) const;

  std::vector<std::string> keys_;
};

}  // namespace samerig::secrets
