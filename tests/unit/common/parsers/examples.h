// Output in the form that each tool writes, with invented numbers.
#pragma once

#include <span>

namespace samerig::parsers {

struct Example {
  const char* parser;
  const char* output;
  // How each line of the Summary() of the parsed output must start.
  const char* want;
};

std::span<const Example> Examples();

}  // namespace samerig::parsers
