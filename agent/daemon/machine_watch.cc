#include "agent/daemon/machine_watch.h"

#include <absl/strings/str_format.h>

#include "agent/daemon/data_folder.h"
#include "common/base/clock.h"
#include "common/base/install.h"
#include "common/base/log.h"
#include "common/base/quantity.h"
#include "common/base/text.h"

namespace samerig::agentd {
namespace {

constexpr absl::Duration kTick = absl::Seconds(2);

std::string LowDiskReason(const Options& options) {
  return absl::StrFormat(
      "free disk in %s is below the floor of %s%s; free some, or lower "
      "--min-free-disk",
      Printable(options.data), FormatBytes(options.min_free_bytes),
      isolation::FreeSpace(options.data).bytes < options.min_free_bytes
          ? ""
          : ", in the number of files that it can still take");
}

}  // namespace

v1::MachineInfo DescribeMachine(const Options& options,
                                const devices::Machine& machine,
                                const measure::Runner& runner) {
  v1::MachineInfo info = machine.Describe();
  auto& labels = *info.mutable_labels();
  for (const auto& [key, value] : options.labels) labels[key] = value;
  labels["machine"] = options.name;
  runner.Describe(*info.mutable_fingerprint());
  info.set_agent_version(Version());
  return info;
}

bool MachineWatch::MakeRoom(isolation::DiskAmount wanted) {
  const auto enough = [&] {
    return !wanted.Exceeds(isolation::FreeSpace(options_.data));
  };
  // Builds go last, since the next job is likelier to share them.
  runner_.ShrinkUntil(enough);
  cache_.ShrinkUntil(enough);
  return enough();
}

void MachineWatch::CheckDisk() {
  const cache::DiskSpace floor = cache::FloorOf(options_.min_free_bytes);
  const bool low = !MakeRoom({floor.bytes, floor.inodes});
  if (disk_low_.exchange(low) == low) return;
  if (low) {
    LogWarning("taking no work: %s", LowDiskReason(options_));
  } else {
    LogInfo("the disk has room again");
  }
}

void MachineWatch::Publish(core::Agent& agent) {
  v1::MachineInfo info = DescribeMachine(options_, machine_, runner_);
  if (disk_low_) info.set_blocked(LowDiskReason(options_));
  agent.SetMachine(std::move(info));
  agent.SetCachedTrees(cache_.Digests());
}

void MachineWatch::Resume(uint64_t count) {
  if (!NoteResumeCount(options_.data, count)) return;
  machine_.Resume();
  resumed_ = true;
}

void MachineWatch::Run(SharedAgent& agent, const std::stop_token& stop) {
  absl::Duration refreshed = ReadClock().steady;
  while (Pause(std::min(kTick, machine_.RefreshInterval()), stop)) {
    CheckDisk();
    if (resumed_.exchange(false) ||
        ReadClock().steady - refreshed >= machine_.RefreshInterval()) {
      machine_.Refresh();
      refreshed = ReadClock().steady;
    }
    agent.Update([&](core::Agent& core) { Publish(core); });
  }
}

}  // namespace samerig::agentd
