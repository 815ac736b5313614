// Lists a folder's contents quickly, on several threads.
#pragma once

#include <absl/status/statusor.h>
#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/files/ignore.h"

namespace samerig::files {

struct FileState {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t changed_ns = 0;
  int64_t modified_ns = 0;
  mode_t mode = 0;
};

FileState StateOf(const struct stat& info);

struct FoundFile {
  std::string path;
  FileState state;
};

// Adds the files, folders and links beneath `folder` to `found`, sorted by
// path. All paths are relative to `root`, and `folder` is empty or ends in a
// slash. It follows no link, and stops soon after it has found `most`.
absl::Status ListFiles(const Path& root, const std::string& folder,
                       const IgnoreRules& ignored, size_t most,
                       std::vector<FoundFile>& found);

}  // namespace samerig::files
