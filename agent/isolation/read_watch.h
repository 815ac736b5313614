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
  // Watches the whole overlay that is open as `folder`, at a cost that does not
  // grow with its size. Files are reported beneath `name`, even if they were
  // opened through one of `other_names`. Returns false if the kernel refuses,
  // as it does for anyone but root.
  bool AddOverlay(const Fd& folder, const Path& name,
                  const std::vector<Path>& other_names);
  // Takes an inotify descriptor, and the folder of each of its watches. `whole`
  // is false if some folders have no watch.
  void AddFolders(Fd events, std::map<int, Path> folders, bool whole);

  // Adds the files opened since the last call. False if some may be missing.
  bool Collect(std::set<Path>& files);

 private:
  bool CollectFromOverlay(std::set<Path>& files) const;
  bool CollectFromFolders(std::set<Path>& files);
  bool Note(const Fd& opened, std::set<Path>& files) const;

  Fd overlay_events_;
  Path name_;
  // The overlay's paths, sorted so that each comes before its parent folders.
  std::set<Path, std::greater<>> names_;
  Fd folder_events_;
  std::map<int, Path> folders_;
  bool folders_are_whole_ = true;
};

}  // namespace samerig::isolation
