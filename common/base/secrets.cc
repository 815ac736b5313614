#include "common/base/secrets.h"

#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>

namespace samerig {

bool IsSealed(absl::string_view value) {
  return value.size() > 1 && value.front() == kSealMark &&
         value.find(kSealMark, 1) == value.size() - 1;
}

std::string LoginInUrl(absl::string_view text) {
  // A password that repeats another secret is already sealed or masked there,
  // and must not be taken for a new one.
  static const RE2 kLogin(R"(://([^/@:\s\x00]*:[^/@\s\x00]+@))", RE2::Latin1);
  std::string login;
  RE2::PartialMatch({text.data(), text.size()}, kLogin, &login);
  return absl::StrContains(login, kMasked) ? "" : login;
}

bool IsSecret(absl::string_view name, absl::string_view value) {
  static constexpr absl::string_view kEndings[] = {
      "token",      "secret",      "password", "passwd", "passphrase",
      "credential", "credentials", "_key",     "apikey", "_pat"};
  const auto ends_name = [&](absl::string_view ending) {
    return absl::EndsWithIgnoreCase(name, ending);
  };
  return std::ranges::any_of(kEndings, ends_name) ||
         !LoginInUrl(value).empty() || value == kMasked || IsSealed(value);
}

}  // namespace samerig
