#pragma once

#include "common/base/file.h"
#include "common/flags/flags.h"

namespace samerig::flags {

// An empty file is an empty map. Errors give file and line.
absl::StatusOr<ConfigNode> ReadConfig(const Path& path);

// Makes `flag` refuse the values that `check` refuses, so that the error gets
// the flag's name, or the config's file and line.
Flag& Checked(Flag& flag, Setter check);

// For a `problem` that shows only once every setting is read. It is put after
// the line where the config sets `key`, or after the file if it does not.
absl::Status WrongSetting(const Command& command, absl::string_view key,
                          absl::string_view problem);

}  // namespace samerig::flags
