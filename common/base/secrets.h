// Recognises secret variables, such as HF_TOKEN, so that their values can be
// hidden from those who view a job.
#pragma once

#include <absl/strings/string_view.h>

namespace samerig {

// Stands in for a secret's value.
inline constexpr char kMasked[] = "***";

// Whether a variable is taken for a secret, by the end of its name.
bool IsSecretName(absl::string_view name);

}  // namespace samerig
