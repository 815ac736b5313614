#pragma once

#include <map>
#include <set>
#include <vector>

#include "common/base/file.h"

namespace samerig::isolation {

// A folder of the machine that may hold a copy of a build's files, so that a
// job could use them in place of its own.
struct Twin {
  Path folder;
  // The folder of the build that it may be a copy of. Empty for the whole.
  Path part = {};
  // It is the site-packages of a Python environment.
  bool holds_packages = false;
};

// Collects which files are opened.
class ReadWatch {
 public:
  // Watches all of the overlay that is open as `folder`, at a cost that does
  // not grow with it. Its files are reported beneath `name`, by whichever of
  // its `other_names` they were opened. False if the kernel refuses, as it does
  // anyone but root.
  bool AddOverlay(const Fd& folder, const Path& name,
                  const std::vector<Path>& other_names);
  // Takes an inotify descriptor, and the folder of each of its watches. They
  // are not `whole` if some folders have none.
  void AddFolders(Fd events, std::map<int, Path> folders, bool whole);

  // Adds those opened since the last call. False if some may be missing.
  bool Collect(std::set<Path>& files);

 private:
  bool CollectFromOverlay(std::set<Path>& files) const;
  bool CollectFromFolders(std::set<Path>& files);
  bool Note(const Fd& opened, std::set<Path>& files) const;

  Fd overlay_events_;
  Path name_;
  // Each before those that hold it.
  std::set<Path, std::greater<>> names_;
  Fd folder_events_;
  std::map<int, Path> folders_;
  bool folders_are_whole_ = true;
};

}  // namespace samerig::isolation
