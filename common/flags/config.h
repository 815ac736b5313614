#pragma once

#include "common/flags/flags.h"

namespace samerig::flags {

// Reads the file of `--config`, if there is one, into the flags not yet given.
absl::Status ApplyConfigFile(Command& command);

// Makes `flag` refuse the values that `check` refuses, so that the error gets
// the flag's name, or the config's file and line.
Flag& Checked(Flag& flag, Setter check);

// Returns the error for a `problem` that shows only once every setting is read.
// The message starts with the config file's name, if there is one, and with the
// line that sets `key`, if any does.
absl::Status WrongSetting(const Command& command, absl::string_view key,
                          absl::string_view problem);

}  // namespace samerig::flags
