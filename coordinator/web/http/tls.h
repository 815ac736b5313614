#pragma once

#include <gnutls/gnutls.h>

#include <memory>
#include <string>
#include <utility>

namespace samerig::http {

// A certificate chain and its key, from files that are renewed in place.
class TlsFiles {
 public:
  using Credentials = std::shared_ptr<gnutls_certificate_credentials_st>;

  TlsFiles(std::string chain_file, std::string key_file)
      : chain_file_(std::move(chain_file)), key_file_(std::move(key_file)) {}

  // Returns the credentials that the files hold now. While they are absent or
  // half renewed, returns the last good pair, or null if there was none.
  Credentials Current();

 private:
  const std::string chain_file_;
  const std::string key_file_;
  std::pair<std::string, std::string> last_read_;
  Credentials credentials_;
};

}  // namespace samerig::http
