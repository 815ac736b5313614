// The secrets that this process was given, which it and its builds never print.
#pragma once

#include <span>
#include <string>

#include "common/secrets/redactor.h"

namespace samerig::cli {

// Finds secrets in the environment, and in each NAME=VALUE of the command line
// `words`. It overwrites them in `words`, because every user of the machine can
// read a command line. Call it before any thread starts.
void LearnSecrets(std::span<char* const> words);

const secrets::Redactor& OwnSecrets();

// `command` with the value masked in each assignment to a secret.
std::string MaskAssignments(const std::string& command);

}  // namespace samerig::cli
