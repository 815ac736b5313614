#pragma once

#include <string>

namespace samerig::cli {

// Describes the compilers and variables that `command` may depend on, for the
// cache key. Otherwise a base cached before they changed would be reused, and
// the difference would be blamed on the candidate.
std::string DescribeTools(const std::string& command);

}  // namespace samerig::cli
