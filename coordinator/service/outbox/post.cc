#include "coordinator/service/outbox/post.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <curl/curl.h>
#include <unistd.h>

#include <memory>

namespace samerig::outbox {
namespace {

// NOLINTBEGIN(google-runtime-int): libcurl takes and gives `long`.
constexpr long kTimeoutSeconds = 10;

size_t Discard(char* /*data*/, size_t size, size_t count, void* /*user*/) {
  return size * count;
}

// The libcurl in the release archive may have been built on another
// distribution, so its default path to the CA bundle may be wrong here.
void TrustThisSystem(CURL* curl) {
  for (const char* authorities :
       {"/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(authorities, R_OK) != 0) continue;
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return;
  }
}

}  // namespace

absl::StatusOr<int> PostJson(const http::Url& url, const http::Fields& headers,
                             const std::string& json) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(
      curl_easy_init(), curl_easy_cleanup);
  if (curl == nullptr) return absl::UnavailableError("libcurl did not start");
  curl_slist* lines =
      curl_slist_append(nullptr, "Content-Type: application/json");
  const absl::Cleanup free_lines = [&] { curl_slist_free_all(lines); };
  for (const auto& [name, value] : headers) {
    lines = curl_slist_append(lines, absl::StrCat(name, ": ", value).c_str());
  }
  TrustThisSystem(curl.get());
  curl_easy_setopt(curl.get(), CURLOPT_URL, (url.origin + url.path).c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, lines);
  curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, json.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Discard);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, kTimeoutSeconds);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    return absl::UnavailableError(
        absl::StrCat("no answer (", curl_easy_strerror(code), ")"));
  }
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}
// NOLINTEND(google-runtime-int)

}  // namespace samerig::outbox
