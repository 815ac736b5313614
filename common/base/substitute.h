#pragma once

#include <absl/strings/string_view.h>

#include <map>
#include <string>
#include <vector>

namespace samerig {

using Variables = std::map<std::string, std::string>;

// Replaces each `${name}` that `variables` knows, in one pass: a value is never
// scanned again. Any other `$` stays, for the shell.
std::string Substitute(absl::string_view text, const Variables& variables);

// The name in each `${name}` of `text`. Names are made of letters, digits and
// `_ . -`.
std::vector<std::string> VariablesIn(absl::string_view text);

}  // namespace samerig
