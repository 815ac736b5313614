#include "common/base/secrets.h"

#include <absl/strings/match.h>

#include <algorithm>

namespace samerig {

bool IsSecretName(absl::string_view name) {
  static constexpr absl::string_view kEndings[] = {
      "token",      "secret",      "password", "passwd",
      "credential", "credentials", "_key",     "apikey"};
  return std::ranges::any_of(kEndings, [&](absl::string_view ending) {
    return absl::EndsWithIgnoreCase(name, ending);
  });
}

}  // namespace samerig
