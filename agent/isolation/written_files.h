#pragma once

#include <absl/time/time.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "agent/isolation/disk_use.h"
#include "common/base/file.h"
#include "common/base/folder_walk.h"

namespace samerig::isolation {

// Where one side of a job can write.
struct WritablePlaces {
  // Folders whose whole contents belong to the side.
  std::vector<Path> own;
  // Without namespaces: the host's /tmp and its like.
  std::vector<Path> temporary;
  // The job's `writable` paths, whose files are never removed.
  std::vector<Path> kept;
  // Folders within `temporary` and `kept` that are not searched, such as the
  // agent's.
  std::vector<Path> skipped;
  // Whom the job runs as.
  uid_t user = 0;
  // Whether no other job of this agent can run meanwhile.
  bool only_job = true;
};

// Finds the files that a side has written since this was made. Other programs
// may run as its user, so in a folder that it shares with the host a new file
// is surely its own only if one of its processes was seen writing to it.
class WrittenFiles {
 public:
  using ByDevice = std::map<dev_t, DiskAmount>;

  // With `holds_copies`, the own places start with files that do not count.
  WrittenFiles(WritablePlaces places, bool holds_copies);

  const WritablePlaces& places() const { return places_; }
  // Counts what the side has written. `processes` are the job's. A `thorough`
  // count is for a full disk: it also enters folders that the job made
  // unreadable, and with `only_job` it counts every new shared file of the
  // job's user.
  ByDevice Count(const std::vector<pid_t>& processes, bool thorough);
  // Notes which new files `processes` have open for writing.
  void NoteOpen(const std::vector<pid_t>& processes);
  // Removes those of the host's temporary files that the side surely made.
  void RemoveTemporary() const;

 private:
  // The device, the inode and the time of birth, since inodes are used again.
  using FileId = std::tuple<dev_t, ino_t, absl::Time>;

  // Absent if the file is older than this object, or if its file system keeps
  // no time of birth.
  std::optional<FileId> IdIfNew(const FolderEntry& entry,
                                const struct stat& file) const;
  bool IsSurelyOwn(const FolderEntry& entry, const struct stat& file) const;

  ByDevice CountOwn(bool grant_access) const;
  void CountOpen(const std::vector<pid_t>& processes, ByDevice& use);
  void WalkShared(const Path& place, bool thorough,
                  const std::function<void(const FolderEntry&,
                                           const struct stat&)>& visit) const;

  WritablePlaces places_;
  absl::Time start_;
  ByDevice copies_;
  std::set<FileId> seen_open_;
};

}  // namespace samerig::isolation
