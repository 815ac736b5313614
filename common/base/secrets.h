// Recognises secret variables, such as HF_TOKEN, so that their values can be
// hidden from those who view a job.
#pragma once

#include <absl/strings/string_view.h>

#include <string>

namespace samerig {

// Stands in for a secret's value.
inline constexpr char kMasked[] = "***";

// Delimits an encrypted value at both ends. No variable can hold a NUL.
inline constexpr char kSealMark = '\0';
bool IsSealed(absl::string_view value);

// The `USER:PASSWORD@` of a URL in `text`. Empty if there is none.
std::string LoginInUrl(absl::string_view text);

// Whether a variable is taken for a secret: by the end of its name, or because
// its value holds a URL with a password. It stays one once its value is masked
// or encrypted.
bool IsSecret(absl::string_view name, absl::string_view value);

}  // namespace samerig
