// What the agent does to a job's files. It happens here, in the job's view and
// with its rights, so that no link of the job's can lead the agent astray.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "agent/launcher/system.h"

namespace samerig::launcher {

// With its parents.
void MakeFolder(const std::string& path);
// Replaces a file or link that is there.
void Link(const std::string& path, const std::string& target);
// A file or link. It may be absent.
void Remove(const std::string& path);
// Never waits, as it would for a pipe.
Descriptor OpenPlainFile(const std::string& path);

// See Verb::kFind. It stops at `limit` files.
std::vector<std::string> FindFiles(const std::string& pattern,
                                   const std::string& within, size_t limit);

struct Watches {
  Descriptor events;
  std::vector<int> numbers;
  std::vector<std::string> folders;
  // Otherwise some folders have no watch.
  bool whole = true;
};
// A `folder` elsewhere that may hold the same files as `root + part` does.
// `part` is empty, or starts with a slash.
struct Twin {
  std::string folder;
  std::string part;
};
// Watches for files being opened beneath `root`, and in the folders of the same
// names beneath each of `twins`. It takes the `limit` folders nearest to the
// top.
Watches WatchOpens(const std::string& root, size_t limit, bool only_twins,
                   const std::vector<Twin>& twins);

}  // namespace samerig::launcher
