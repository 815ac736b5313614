#include "common/base/digest.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include "common/base/status.h"

namespace samerig {
namespace {
constexpr size_t kDigestBytes = 32;
}  // namespace

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Fetched once, as the lookup takes longer than hashing a short text.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  SAMERIG_CHECK(EVP_DigestInit_ex(context_.get(), sha256, nullptr) == 1);
}

void Hasher::Add(absl::string_view bytes) {
  SAMERIG_CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) ==
                1);
}

std::string Hasher::Finish() {
  std::string raw(kDigestBytes, '\0');
  SAMERIG_CHECK(EVP_DigestFinal_ex(context_.get(),
                                   reinterpret_cast<unsigned char*>(raw.data()),
                                   nullptr) == 1);
  return absl::BytesToHexString(raw);
}

std::string Digest(absl::string_view bytes) {
  Hasher hasher;
  hasher.Add(bytes);
  return hasher.Finish();
}

bool IsDigest(absl::string_view text) {
  if (text.size() != 2 * kDigestBytes) return false;
  // This loop avoids branches, because a large tree has half a million digests.
  unsigned char wrong = 0;
  for (const char digit : text) {
    wrong |= static_cast<int>(static_cast<unsigned char>(digit - '0') > 9) &
             static_cast<int>(static_cast<unsigned char>(digit - 'a') > 5);
  }
  return wrong == 0;
}

}  // namespace samerig
