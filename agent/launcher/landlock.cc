#include "agent/launcher/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "agent/launcher/system.h"

namespace samerig::launcher {
namespace {

constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE;
// Unless a rule allows this, no file can move to another folder.
constexpr uint64_t kMove = LANDLOCK_ACCESS_FS_REFER;

void Allow(const Descriptor& rules, const std::string& path, uint64_t access) {
  const Descriptor place(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  // It is gone, or out of the job's reach anyway.
  if (place.get() < 0) return;
  const landlock_path_beneath_attr rule = {access, place.get()};
  const long added = syscall(SYS_landlock_add_rule, rules.get(),
                             LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  // EBADFD means a file that Landlock does not govern, such as a mounted
  // namespace.
  if (added != 0 && errno != EBADFD) Check(added, "let jobs read", path);
}

void AllowAllBut(const Descriptor& rules, const std::string& path,
                 const std::vector<std::string>& hidden) {
  if (std::ranges::find(hidden, path) != hidden.end()) return;
  const std::string prefix = path == "/" ? path : path + "/";
  const auto holds = [&](const std::string& one) {
    return one.starts_with(prefix);
  };
  if (std::ranges::none_of(hidden, holds)) return Allow(rules, path, kRead);
  for (const Entry& entry : ListFolder(path)) {
    AllowAllBut(rules, prefix + entry.name, hidden);
  }
}

}  // namespace

void DenyReading(const std::vector<std::string>& hidden,
                 const std::vector<std::string>& open) {
  const landlock_ruleset_attr handled = {.handled_access_fs = kRead | kMove};
  const Descriptor rules(
      Check(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0),
            "use Landlock"));
  Allow(rules, "/", kMove);
  AllowAllBut(rules, "/", hidden);
  for (const std::string& path : open) Allow(rules, path, kRead);
  Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  Check(syscall(SYS_landlock_restrict_self, rules.get(), 0), "use Landlock");
}

}  // namespace samerig::launcher
