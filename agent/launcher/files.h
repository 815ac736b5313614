// The agent's operations on a job's files. The launcher does them, in the job's
// view and with the job's rights, so that a job's symbolic link cannot trick
// the agent into touching other files.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "agent/launcher/system.h"

namespace samerig::launcher {

// Also makes any missing parent folders.
void MakeFolder(const std::string& path);
// Replaces a file or link that is there.
void Link(const std::string& path, const std::string& target);
// Removes a file or link, which may be absent.
void Remove(const std::string& path);
// Throws for anything but a plain file, since opening a pipe could block.
Descriptor OpenPlainFile(const std::string& path);

// See Verb::kFind. It stops at `limit` files.
std::vector<std::string> FindFiles(const std::string& pattern,
                                   const std::string& within, size_t limit);

struct Watches {
  Descriptor events;
  std::vector<int> numbers;
  std::vector<std::string> folders;
  // False if some folders have no watch.
  bool whole = true;
};
// A `folder` elsewhere that may hold the same files as `root + part` does.
// `part` is empty, or starts with a slash.
struct Twin {
  std::string folder;
  std::string part;
};
// Watches for files being opened beneath `root`, and in the folders of the same
// names beneath each of `twins`. With `only_twins`, `root` itself is not
// watched. It takes the `limit` folders nearest to the top.
Watches WatchOpens(const std::string& root, size_t limit, bool only_twins,
                   const std::vector<Twin>& twins);

}  // namespace samerig::launcher
