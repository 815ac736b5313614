#include "agent/isolation/user.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <optional>

#include "agent/devices/selectors.h"
#include "common/base/text.h"

namespace samerig::isolation {
namespace {

constexpr size_t kEntryBytes = size_t{1} << 16;
constexpr uid_t kNobody = 65534;

std::optional<User> LookUp(const std::string& name) {
  std::vector<char> buffer(kEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  uid_t uid = 0;
  const bool numeric = absl::SimpleAtoi(name, &uid);
  if (numeric) {
    getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  } else {
    getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  }
  if (found != nullptr) return User{entry.pw_uid, entry.pw_gid, entry.pw_name};
  if (numeric) return User{uid, uid, name};
  return std::nullopt;
}

std::vector<gid_t> GroupsOf(const User& user, const Path& root) {
  std::vector<gid_t> groups(1);
  int count = 1;
  while (getgrouplist(user.name.c_str(), user.gid, groups.data(), &count) < 0) {
    groups.resize(count);
  }
  groups.resize(count);
  std::vector<char> buffer(kEntryBytes);
  for (const char* name : {"video", "render"}) {
    group entry{};
    group* found = nullptr;
    getgrnam_r(name, &entry, buffer.data(), buffer.size(), &found);
    if (found != nullptr) groups.push_back(entry.gr_gid);
  }
  // Also add the groups that own the GPUs' device files. A site may choose any
  // group, and in a container that group may have no name.
  for (const Path& node : devices::FindGpuNodes(root)) {
    struct stat info{};
    if (stat(node.c_str(), &info) == 0 && info.st_gid != 0) {
      groups.push_back(info.st_gid);
    }
  }
  return groups;
}

}  // namespace

absl::StatusOr<User> FindJobUser(const std::string& name, const Path& root) {
  std::optional<User> user = LookUp(name.empty() ? "samerig-job" : name);
  if (!user && name.empty()) user = LookUp(absl::StrCat(kNobody));
  if (!user) {
    return absl::NotFoundError(absl::StrCat(
        "there is no user ", Quote(name),
        " to run jobs as; add that user, or name another with --job-user"));
  }
  user->groups = GroupsOf(*user, root);
  return *user;
}

}  // namespace samerig::isolation
