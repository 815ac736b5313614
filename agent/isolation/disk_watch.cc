#include "agent/isolation/disk_watch.h"

#include <algorithm>

#include "common/base/clock.h"

namespace samerig::isolation {
namespace {

constexpr absl::Duration kUsualRest = absl::Milliseconds(200);
constexpr absl::Duration kShortRest = absl::Milliseconds(10);
// A job must leave a twentieth of the space that was free at its start, but no
// more than this.
constexpr DiskAmount kLargestReserve = {uint64_t{512} << 20, 20'000};
// The caches make room for what the job would write in kLookAhead at its
// present rate, up to kMostLookAheadSpace.
constexpr absl::Duration kLookAhead = absl::Seconds(1);
constexpr DiskAmount kMostLookAheadSpace = {uint64_t{4} << 30, 200'000};
// Space that other programs free can hide about this much of a job's writes, so
// with a smaller limit the files are counted after every launch.
constexpr uint64_t kSmallLimit = uint64_t{1} << 30;

DiskAmount Times(DiskAmount amount, uint64_t factor) {
  return {amount.bytes * factor, amount.files * factor};
}

DiskAmount Least(DiskAmount a, DiskAmount b) {
  return {std::min(a.bytes, b.bytes), std::min(a.files, b.files)};
}

}  // namespace

DiskWatch::DiskWatch(const DiskLimit& limit, WrittenFiles files,
                     ListProcesses processes)
    : limit_(limit),
      files_(std::move(files)),
      processes_(std::move(processes)),
      last_read_(ReadClock().steady),
      next_look_(last_read_ + kShortRest) {
  const WritablePlaces& places = files_.places();
  for (const auto* list : {&places.own, &places.temporary, &places.kept}) {
    for (const Path& place : *list) {
      const dev_t device = DeviceOf(place);
      if (disks_.contains(device)) continue;
      const DiskAmount free = FreeSpace(place);
      disks_[device] = {
          place, free, free,
          Least({free.bytes / 20, free.files / 20}, kLargestReserve)};
    }
  }
}

bool DiskWatch::ReadFreeSpace() {
  const absl::Duration now = ReadClock().steady;
  const absl::Duration since = now - std::exchange(last_read_, now);
  const int64_t periods =
      kLookAhead / std::clamp(since, kShortRest, kLookAhead);
  bool filling = false;
  for (auto& [device, disk] : disks_) {
    const DiskAmount before = std::exchange(disk.free, FreeSpace(disk.place));
    const DiskAmount lost = before - disk.free;
    lost_ = lost_ + lost;
    const DiskAmount wanted =
        disk.reserve + Least(Times(lost, periods), kMostLookAheadSpace);
    if (lost == DiskAmount() || !wanted.Exceeds(disk.free)) continue;
    filling = true;
    if (limit_.make_room && disk.place == files_.places().own.front()) {
      limit_.make_room(wanted);
      const DiskAmount full = std::exchange(disk.free, FreeSpace(disk.place));
      disk.at_start = disk.at_start + (disk.free - full);
    }
  }
  return filling;
}

bool DiskWatch::IsInReserve() const {
  return std::ranges::any_of(disks_, [](const auto& entry) {
    return entry.second.reserve.Exceeds(entry.second.free);
  });
}

bool DiskWatch::NeedsCount() const {
  return lost_ != DiskAmount() &&
         ((counted_ + lost_).Exceeds(limit_.most) || IsInReserve());
}

void DiskWatch::Count() {
  const absl::Duration start = ReadClock().steady;
  // The second count is for a full disk that the first does not explain.
  for (const bool thorough : {false, true}) {
    counted_ = {};
    for (const auto& [device, written] : files_.Count(processes_(), thorough)) {
      counted_ = counted_ + written;
      const auto found = disks_.find(device);
      if (found == disks_.end()) continue;
      const Disk& disk = found->second;
      // The side is blamed for a full disk only if it wrote at least a third of
      // the space that has gone.
      const auto filled = [&](uint64_t DiskAmount::* kind) {
        return disk.free.*kind < disk.reserve.*kind &&
               3 * (written.*kind) >= (disk.at_start - disk.free).*kind;
      };
      if (filled(&DiskAmount::bytes) || filled(&DiskAmount::files))
        excess_ = {written, true, limit_.most};
    }
    if (!excess_ && !thorough && counted_.Exceeds(limit_.most))
      excess_ = {counted_, false, limit_.most};
    if (excess_ || !IsInReserve()) break;
  }
  lost_ = {};
  const absl::Duration end = ReadClock().steady;
  next_count_ = end + 4 * (end - start);
}

absl::Duration DiskWatch::Look() {
  const absl::Duration now = ReadClock().steady;
  if (excess_) return absl::InfiniteDuration();
  if (now >= next_look_) {
    const bool filling = ReadFreeSpace();
    next_look_ = now + (filling ? kShortRest : kUsualRest);
    // Note the open files early, since a writer that meets a full disk closes
    // its file before it can be counted.
    if (filling && !files_.places().temporary.empty())
      files_.NoteOpen(processes_());
    if (now >= next_count_ && NeedsCount()) Count();
  }
  return next_look_ - now;
}

void DiskWatch::CheckAfterLaunch() {
  if (excess_) return;
  ReadFreeSpace();
  if (NeedsCount() || limit_.most.bytes < kSmallLimit) Count();
}

bool DiskWatch::RanOut() const {
  return std::ranges::any_of(disks_, [](const auto& entry) {
    return entry.second.reserve.Exceeds(Times(entry.second.free, 16));
  });
}

}  // namespace samerig::isolation
