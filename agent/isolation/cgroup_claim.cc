#include <absl/algorithm/container.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "agent/isolation/cgroup.h"
#include "common/base/status.h"

namespace samerig::isolation {
namespace {

constexpr std::array<const char*, 3> kLimiting = {"cpuset", "memory", "pids"};

bool Lists(absl::string_view list, absl::string_view word) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(list, absl::ByAnyChar(", \n"));
  return absl::c_linear_search(words, word);
}

// mountinfo writes a space as \040.
Path Unescaped(absl::string_view field) {
  std::string path;
  absl::CUnescape(field, &path);
  return path;
}

// `controller` is empty for v2, as it is in /proc/PID/cgroup.
std::optional<Path> FindFolder(absl::string_view mountinfo,
                               absl::string_view membership,
                               absl::string_view controller) {
  std::optional<Path> own;
  for (const absl::string_view line : absl::StrSplit(membership, '\n')) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && Lists(fields[1], controller)) own = fields[2];
  }
  if (!own) return std::nullopt;
  for (const absl::string_view line : absl::StrSplit(mountinfo, '\n')) {
    // ID PARENT DEVICE ROOT MOUNTPOINT ... - TYPE SOURCE OPTIONS
    const std::vector<absl::string_view> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const absl::string_view type = fields[fields.size() - 3];
    if (controller.empty()
            ? type != "cgroup2"
            : type != "cgroup" || !Lists(fields.back(), controller)) {
      continue;
    }
    const Path inside = own->lexically_relative(Unescaped(fields[3]));
    if (inside.empty() || *inside.begin() == "..") continue;
    return inside == "." ? Unescaped(fields[4]) : Unescaped(fields[4]) / inside;
  }
  return std::nullopt;
}

// True of this process and its descendants, and of one that has ended.
bool IsOurs(pid_t pid) {
  const std::string parent = "\nPPid:";
  while (pid != getpid()) {
    if (pid <= 1) return false;
    const absl::StatusOr<std::string> status =
        ReadFile(absl::StrCat("/proc/", pid, "/status"));
    if (!status.ok()) return kill(pid, 0) != 0 && errno == ESRCH;
    const size_t at = status->find(parent);
    if (at == std::string::npos) return false;
    const absl::string_view rest =
        absl::string_view(*status).substr(at + parent.size());
    if (!absl::SimpleAtoi(rest.substr(0, rest.find('\n')), &pid)) return false;
  }
  return true;
}

// Moves the agent into a child cgroup, along with the helper processes that it
// has already started, such as the launcher that tried the mounts.
absl::Status MoveIntoLeaf(const Path& own) {
  const auto members = [&] {
    std::vector<pid_t> pids;
    const std::string text = ReadFile(own / "cgroup.procs").value_or("");
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      if (pid_t pid = 0; absl::SimpleAtoi(line, &pid)) pids.push_back(pid);
    }
    return pids;
  };
  if (!absl::c_all_of(members(), IsOurs)) {
    return absl::FailedPreconditionError(
        "the agent shares its cgroup with other processes");
  }
  const Path leaf = own / "agent/cgroup.procs";
  RETURN_IF_ERROR(MakeFolders(leaf.parent_path()));
  // The agent moves first, so that any new helper starts in the leaf.
  RETURN_IF_ERROR(WriteFile(leaf, absl::StrCat(getpid(), "\n")));
  for (const pid_t pid : members()) {
    // The process may have ended, so errors are ignored. If one stays behind,
    // enabling the controller fails later.
    if (IsOurs(pid)) WriteFile(leaf, absl::StrCat(pid, "\n")).IgnoreError();
  }
  return absl::OkStatus();
}

// A v2 cgroup hands out controllers only while no process is in it.
absl::Status EnableForChildren(const Path& own, const std::string& controller) {
  const Path control = own / "cgroup.subtree_control";
  if (!Lists(ReadFile(own / "cgroup.controllers").value_or(""), controller)) {
    return absl::NotFoundError("not delegated to the agent's cgroup");
  }
  if (Lists(ReadFile(control).value_or(""), controller)) {
    return absl::OkStatus();
  }
  // The root cgroup, which has no cgroup.type file, is exempt from that rule.
  if (access((own / "cgroup.type").c_str(), F_OK) == 0) {
    RETURN_IF_ERROR(MoveIntoLeaf(own));
  }
  return WriteFile(control, "+" + controller);
}

absl::Status Claim(const CgroupFolder& own, const std::string& controller,
                   const std::string& prefix) {
  if (access(own.path.c_str(), W_OK) != 0) {
    return absl::PermissionDeniedError("the agent may not make cgroups");
  }
  // Remove stale cgroups. A launcher removes its own, unless it was killed
  // along with its agent.
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(own.path, error)) {
    if (absl::StartsWith(entry.path().filename().native(), prefix)) {
      rmdir(entry.path().c_str());
    }
  }
  return own.v2 ? EnableForChildren(own.path, controller) : absl::OkStatus();
}

}  // namespace

CgroupFolders FindOwnCgroups(absl::string_view mountinfo,
                             absl::string_view membership) {
  CgroupFolders own;
  const std::optional<Path> unified = FindFolder(mountinfo, membership, "");
  for (const char* controller : kLimiting) {
    if (const auto folder = FindFolder(mountinfo, membership, controller)) {
      own[controller] = {*folder, false};
    } else if (unified) {
      own[controller] = {*unified, true};
    }
  }
  if (const auto folder = FindFolder(mountinfo, membership, "devices")) {
    own["devices"] = {*folder, false};
  }
  return own;
}

CgroupFolders ClaimCgroups(CgroupFolders own, const std::string& prefix,
                           std::vector<std::string>& gaps) {
  std::map<std::string, std::vector<std::string>> missing_by_reason;
  for (const char* controller : kLimiting) {
    const absl::Status status = own.contains(controller)
                                    ? Claim(own[controller], controller, prefix)
                                    : absl::NotFoundError("not mounted");
    if (status.ok()) continue;
    own.erase(controller);
    missing_by_reason[std::string(status.message())].push_back(controller);
  }
  // Mounts can block devices too, so a missing `devices` controller is not
  // reported as a gap.
  if (own.contains("devices") &&
      !Claim(own["devices"], "devices", prefix).ok()) {
    own.erase("devices");
  }
  for (const auto& [reason, controllers] : missing_by_reason) {
    gaps.push_back(absl::StrCat(
        "no cgroup limits for ", absl::StrJoin(controllers, ", "), ": ", reason,
        "; run the agent as root, in a systemd unit with Delegate=yes"));
  }
  return own;
}

}  // namespace samerig::isolation
