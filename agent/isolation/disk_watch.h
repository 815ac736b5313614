// Holds one side of a job to its share of the disk. A quota would need root and
// a file system made for it, so this watches the free space, which costs a
// system call, and counts the side's files only when enough of it has gone.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "agent/isolation/disk_use.h"
#include "agent/isolation/written_files.h"

namespace samerig::isolation {

struct DiskLimit {
  // What a side may write.
  DiskAmount most = {UINT64_MAX, UINT64_MAX};
  // Whether other jobs may run meanwhile.
  bool beside_others = false;
  // Shrinks the agent's caches until the given amount is free on their disk.
  std::function<void(DiskAmount)> make_room = nullptr;
};

// How a side wrote too much.
struct DiskExcess {
  DiskAmount written;
  // True if the side filled a disk, and false if it exceeded `limit`.
  bool filled_a_disk = false;
  DiskAmount limit;
};

// Enforces a DiskLimit on one side of a job. Not thread-safe.
class DiskWatch {
 public:
  using ListProcesses = std::function<std::vector<pid_t>()>;

  // The first of `files.places().own` must be on the disk of the agent's
  // caches.
  DiskWatch(const DiskLimit& limit, WrittenFiles files,
            ListProcesses processes);

  // Call it during a launch. It checks the disks if a check is due, and returns
  // the time until the next one.
  absl::Duration Look();
  // Makes the final check after a launch.
  void CheckAfterLaunch();

  // Set once the side has written too much, and never cleared.
  const std::optional<DiskExcess>& excess() const { return excess_; }
  // Whether a disk that had room at the start now has none.
  bool RanOut() const;
  const WrittenFiles& files() const { return files_; }

 private:
  struct Disk {
    Path place;
    DiskAmount at_start;
    DiskAmount free;
    // What no job may take.
    DiskAmount reserve;
  };

  // Returns whether a disk will soon be full at the present rate.
  bool ReadFreeSpace();
  bool IsInReserve() const;
  bool NeedsCount() const;
  void Count();

  const DiskLimit& limit_;
  WrittenFiles files_;
  ListProcesses processes_;
  std::map<dev_t, Disk> disks_;
  // What the side had written at the last count, and the free space that the
  // disks have lost since.
  DiskAmount counted_;
  DiskAmount lost_;
  absl::Duration last_read_;
  absl::Duration next_look_;
  absl::Duration next_count_;
  std::optional<DiskExcess> excess_;
};

}  // namespace samerig::isolation
