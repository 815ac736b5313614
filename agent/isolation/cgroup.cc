#include "agent/isolation/cgroup.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "agent/devices/lease.h"
#include "common/base/status.h"

namespace samerig::isolation {
namespace {

// From "KEY VALUE" lines. `key` ends in the space.
uint64_t CountIn(absl::string_view text, absl::string_view key) {
  size_t at = text.find(key);
  while (at != absl::string_view::npos && at > 0 && text[at - 1] != '\n') {
    at = text.find(key, at + 1);
  }
  if (at == absl::string_view::npos) return 0;
  text.remove_prefix(at + key.size());
  uint64_t count = 0;
  return absl::SimpleAtoi(text.substr(0, text.find('\n')), &count) ? count : 0;
}

}  // namespace

Cgroup::Cgroup(CgroupFolders parents, const std::string& name)
    : folders_(std::move(parents)) {
  for (auto& [controller, folder] : folders_) folder.path /= name;
}

Cgroup::~Cgroup() {
  for (const auto& [controller, folder] : folders_) rmdir(folder.path.c_str());
}

absl::Status Cgroup::Apply(const Limits& limits) {
  if (applied_ == limits) return absl::OkStatus();
  applied_.reset();
  for (const auto& [controller, folder] : folders_) {
    RETURN_IF_ERROR(MakeFolders(folder.path));
  }
  RETURN_IF_ERROR(
      Write("cpuset", "cpuset.cpus", devices::FormatList(limits.cpus)));
  RETURN_IF_ERROR(ChooseNodes(limits.numa_nodes));
  // The launcher is in the cgroup too, so it gets one extra pid.
  RETURN_IF_ERROR(Write(
      "pids", "pids.max",
      limits.processes == 0 ? "max" : absl::StrCat(limits.processes + 1)));
  RETURN_IF_ERROR(LimitMemory(limits.memory_bytes));
  RETURN_IF_ERROR(DenyDevices(limits.denied_nodes));
  applied_ = limits;
  return absl::OkStatus();
}

absl::Status Cgroup::Write(const std::string& controller,
                           const std::string& file,
                           absl::string_view value) const {
  if (!Controls(controller)) return absl::OkStatus();
  return WriteFile(folders_.at(controller).path / file, value);
}

// A node may have cores and no memory, or none that our own cgroup may use.
absl::Status Cgroup::ChooseNodes(const std::vector<int>& nodes) const {
  if (!Controls("cpuset") ||
      (!nodes.empty() &&
       Write("cpuset", "cpuset.mems", devices::FormatList(nodes)).ok())) {
    return absl::OkStatus();
  }
  const CgroupFolder& folder = folders_.at("cpuset");
  ASSIGN_OR_RETURN(
      const std::string all,
      ReadFile(folder.path.parent_path() /
               (folder.v2 ? "cpuset.mems.effective" : "cpuset.mems")));
  return Write("cpuset", "cpuset.mems", all);
}

// The swap files exist only where the kernel accounts for swap.
absl::Status Cgroup::LimitMemory(uint64_t bytes) const {
  if (!Controls("memory")) return absl::OkStatus();
  if (bytes != 0) bytes = std::max(bytes, kLeastMemoryLimit);
  if (folders_.at("memory").v2) {
    Write("memory", "memory.swap.max", "0").IgnoreError();
    return Write("memory", "memory.max",
                 bytes == 0 ? "max" : absl::StrCat(bytes));
  }
  const std::string limit = bytes == 0 ? "-1" : absl::StrCat(bytes);
  // The limit on memory plus swap may never be below the limit on memory, so it
  // is lifted first.
  Write("memory", "memory.memsw.limit_in_bytes", "-1").IgnoreError();
  RETURN_IF_ERROR(Write("memory", "memory.limit_in_bytes", limit));
  Write("memory", "memory.memsw.limit_in_bytes", limit).IgnoreError();
  return absl::OkStatus();
}

absl::Status Cgroup::DenyDevices(const std::vector<Path>& nodes) const {
  for (const Path& node : nodes) {
    struct stat info{};
    if (stat(node.c_str(), &info) != 0 || !S_ISCHR(info.st_mode)) continue;
    RETURN_IF_ERROR(Write("devices", "devices.deny",
                          absl::StrFormat("c %d:%d rwm", major(info.st_rdev),
                                          minor(info.st_rdev))));
  }
  return absl::OkStatus();
}

std::vector<std::string> Cgroup::JoinFiles() const {
  std::set<std::string> files;
  // On v1, `tasks` moves one thread without blocking every fork on the host, as
  // `cgroup.procs` would.
  for (const auto& [controller, folder] : folders_) {
    files.insert(folder.path / (folder.v2 ? "cgroup.procs" : "tasks"));
  }
  return {files.begin(), files.end()};
}

std::string Cgroup::Read(const std::string& controller, const char* file) {
  Fd& open = files_[file];
  if (!open.valid()) {
    open =
        OpenFile(folders_.at(controller).path / file, O_RDONLY).value_or(Fd());
  }
  std::array<char, 4096> text;
  const ssize_t size = pread(open.get(), text.data(), text.size(), 0);
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

LimitCounts Cgroup::ReadCounts() {
  LimitCounts counts;
  if (Controls("memory")) {
    const bool v2 = folders_.at("memory").v2;
    counts.memory_kills =
        CountIn(Read("memory", v2 ? "memory.events" : "memory.oom_control"),
                "oom_kill ");
  }
  if (Controls("pids")) {
    counts.refused_forks = CountIn(Read("pids", "pids.events"), "max ");
  }
  return counts;
}

std::optional<uint64_t> Cgroup::ReadMemory() {
  if (!Controls("memory")) return std::nullopt;
  const std::string stat = Read("memory", "memory.stat");
  if (stat.empty()) return std::nullopt;
  return CountIn(stat, folders_.at("memory").v2 ? "anon " : "rss ") +
         CountIn(stat, "shmem ");
}

}  // namespace samerig::isolation
