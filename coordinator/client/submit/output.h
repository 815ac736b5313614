// Where a report goes: --format for stdout, and --output for files.
#pragma once

#include <string>
#include <vector>

#include "coordinator/client/console/command.h"

namespace samerig::cli {

struct OutputFlags {
  struct File {
    std::string format;
    Path path;
  };
  // Empty means a table, or JSON under --json.
  std::string format;
  std::vector<File> files;
  bool all = false;
};

// A file that could not be written is refused while the flags are read, and not
// after an hour of measuring.
void DefineOutput(flags::Command& command, OutputFlags* flags);

// InvalidArgument if --json and --format disagree.
absl::Status CheckOutput(const Context& context, const OutputFlags& flags);

// Fetches the report, prints it and writes its files. Returns its exit code.
absl::StatusOr<int> OutputReport(const Context& context, LabClient& lab,
                                 uint64_t batch, const OutputFlags& flags);

// InvalidArgument unless a file can be made or overwritten at `path`.
absl::Status CheckWritable(const Path& path);

}  // namespace samerig::cli
