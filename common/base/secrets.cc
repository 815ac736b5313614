#include "common/base/secrets.h"

#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>

namespace samerig {

bool IsSealed(absl::string_view value) {
  return value.size() > 1 && value.front() == kSealMark &&
         value.find(kSealMark, 1) == value.size() - 1;
}

bool IsSecret(absl::string_view name, absl::string_view value) {
  static constexpr absl::string_view kEndings[] = {
      "token",      "secret",      "password", "passwd", "passphrase",
      "credential", "credentials", "_key",     "apikey", "_pat"};
  static const RE2 kUrlWithPassword(R"(://[^/@:\s]*:[^/@\s]+@)", RE2::Latin1);
  const auto ends_name = [&](absl::string_view ending) {
    return absl::EndsWithIgnoreCase(name, ending);
  };
  return std::ranges::any_of(kEndings, ends_name) ||
         RE2::PartialMatch({value.data(), value.size()}, kUrlWithPassword) ||
         value == kMasked || IsSealed(value);
}

}  // namespace samerig
