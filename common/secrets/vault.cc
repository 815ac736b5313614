#include "common/secrets/vault.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <openssl/evp.h>

#include <algorithm>
#include <memory>
#include <set>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/secrets/job_secrets.h"

namespace samerig::secrets {
namespace {

constexpr size_t kKeyBytes = 64;
constexpr int kTagBytes = 16;

using Context = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

unsigned char* Raw(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

Context Begin(std::string key, bool encrypt) {
  static const EVP_CIPHER* const kCipher =
      EVP_CIPHER_fetch(nullptr, "AES-256-SIV", nullptr);
  Context context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  SAMERIG_CHECK(EVP_CipherInit_ex(context.get(), kCipher, nullptr, Raw(key),
                                  nullptr, encrypt ? 1 : 0) == 1);
  return context;
}

// Encrypts or decrypts in place. False if the authentication tag does not
// match.
bool Convert(const Context& context, std::string& bytes) {
  int size = 0;
  return EVP_CipherUpdate(context.get(), Raw(bytes), &size, Raw(bytes),
                          static_cast<int>(bytes.size())) == 1 &&
         EVP_CipherFinal_ex(context.get(), Raw(bytes), &size) == 1;
}

}  // namespace

size_t ClearSize(const std::string& value) {
  std::string whole;
  return IsSealed(value) &&
                 absl::Base64Unescape(value.substr(1, value.size() - 2), &whole)
             ? whole.size() - kTagBytes
             : value.size();
}

std::string Vault::NewKey() { return RandomHex(kKeyBytes) + "\n"; }

absl::StatusOr<Vault> Vault::Parse(absl::string_view text) {
  Vault vault;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty()) continue;
    if (line.size() != 2 * kKeyBytes ||
        !std::ranges::all_of(line, absl::ascii_isxdigit)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "line ", number, " is not a key of ", 2 * kKeyBytes, " hex digits"));
    }
    vault.keys_.push_back(absl::HexStringToBytes(line));
  }
  if (vault.keys_.empty()) return absl::InvalidArgumentError("it holds no key");
  return vault;
}

std::vector<std::string> Vault::KeyNames() const {
  std::vector<std::string> names;
  names.reserve(keys_.size());
  for (const std::string& key : keys_)
    names.push_back(Digest(key).substr(0, 16));
  return names;
}

std::string Vault::Encrypt(const std::string& value) const {
  const Context context = Begin(keys_.front(), /*encrypt=*/true);
  std::string bytes = value;
  std::string tag(kTagBytes, '\0');
  SAMERIG_CHECK(Convert(context, bytes));
  SAMERIG_CHECK(EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_GET_TAG,
                                    kTagBytes, tag.data()) == 1);
  return kSealMark + absl::Base64Escape(tag + bytes) + kSealMark;
}

std::optional<std::string> Vault::Decrypt(const std::string& sealed) const {
  std::string whole;
  if (!absl::Base64Unescape(sealed.substr(1, sealed.size() - 2), &whole) ||
      whole.size() <= kTagBytes) {
    return std::nullopt;
  }
  for (const std::string& key : keys_) {
    const Context context = Begin(key, /*encrypt=*/false);
    std::string bytes = whole.substr(kTagBytes);
    if (EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes,
                            whole.data()) == 1 &&
        Convert(context, bytes)) {
      return bytes;
    }
  }
  return std::nullopt;
}

void Vault::Seal(v1::JobSpec& job) const {
  const auto seal = [&](const std::string&, const std::string& value) {
    return IsSealed(value) ? value : Encrypt(value);
  };
  ReplaceSecrets(job, seal, seal);
}

// Only a ciphertext that is one of the job's own variables is opened, so one
// that a submitter copied into a command stays as it is.
void Vault::Unseal(v1::JobSpec& job) const {
  std::set<std::string> lost;
  const auto open = [&](const std::string& value) {
    return IsSealed(value) ? Decrypt(value) : value;
  };
  ReplaceSecrets(
      job,
      [&](const std::string& name, const std::string& value) {
        const std::optional<std::string> clear = open(value);
        if (!clear) lost.insert(name);
        return clear.value_or(kMasked);
      },
      [&](const std::string& name, const std::string& value) {
        return open(value).value_or(MaskOf(name));
      });
  job.mutable_lost_secrets()->Assign(lost.begin(), lost.end());
}

}  // namespace samerig::secrets
