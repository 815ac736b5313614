#pragma once

#include <absl/strings/string_view.h>

#include <string>

namespace samerig {

// The remedy for a YAML syntax error on `line` (from 1) of the file `bytes`, as
// far as the text shows its cause.
std::string YamlAdvice(absl::string_view bytes, int line);

}  // namespace samerig
