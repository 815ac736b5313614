// A command's description, written out for people and for shells.
#pragma once

#include <string>

#include "common/flags/flags.h"

namespace samerig::flags {

// "-f, --follow", "--data DIR" or "SUITE".
std::string Synopsis(const Flag& flag);

std::string Help(const Command& command);

// One page in roff, which covers the subcommands too.
std::string ManualPage(const Command& program);

// A script for `bash` or `zsh`.
absl::StatusOr<std::string> Completion(const Command& program,
                                       const std::string& shell);

}  // namespace samerig::flags
