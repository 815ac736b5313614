#include "agent/launcher/mount_points.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>

#include "agent/launcher/mounts.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {
namespace {

// Each mirrored entry costs a mount.
constexpr size_t kMaxMirrored = 10'000;
constexpr int kMaxLinks = 40;

// In this file, the root folder's path is "".
bool IsOffLimits(const std::string& path) {
  return IsWithin(path, kViewRoot) || IsWithin(path, "/proc") ||
         IsWithin(path, "/sys") ||
         (path.starts_with("/dev/") && !IsWithin(path, "/dev/shm"));
}

bool HoldsWhatJobsNeed(const std::string& path) {
  const auto holds = [&](const char* needed) { return IsWithin(needed, path); };
  const bool holds_libc =
      path.find("-linux-gnu") != std::string::npos &&
      (path.rfind('/') == 8
           ? path.starts_with("/usr/lib/")
           : path.rfind('/') == 4 && path.starts_with("/lib/"));
  return holds_libc ||
         std::ranges::any_of(
             std::array{"/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives",
                        "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64",
                        "/usr/libexec", "/usr/share", "/usr/include", "/tmp",
                        "/var/tmp", "/run/lock", "/dev/shm"},
             holds);
}

// 0 where the kernel does not say.
uint64_t MountOf(const std::string& path) {
  struct statx info{};
  statx(AT_FDCWD, path.c_str(), 0, STATX_MNT_ID, &info);
  return info.stx_mnt_id;
}

// The parts of `path` go on top of `left`, the first one topmost.
void Push(const std::string& path, std::vector<std::string>& left) {
  for (size_t end = path.size(); end > 0;) {
    const size_t start = path.rfind('/', end - 1) + 1;
    if (start < end) left.push_back(path.substr(start, end - start));
    end = start == 0 ? 0 : start - 1;
  }
}

}  // namespace

void Root::Open() { folder_ = Descriptor("/", O_PATH); }

bool Root::Add(const std::string& name) {
  if (mkdirat(folder_.get(), name.c_str(), 0755) != 0) return false;
  added_.push_back(name);
  return true;
}

void Root::Clear() {
  for (const std::string& name : std::exchange(added_, {})) {
    Check(unlinkat(folder_.get(), name.c_str(), AT_REMOVEDIR), "remove", name);
  }
}

void MirrorAll(const Descriptor& from, const std::string& to) {
  std::vector<Entry> entries = ListFolder(from.path());
  entries.resize(std::min(entries.size(), kMaxMirrored));
  for (const Entry& entry : entries) {
    try {
      Mirror(entry, from.path(), to);
    } catch (const Error&) {
      continue;
    }
  }
}

std::optional<std::string> MountPoints::Make(const std::string& path) {
  std::vector<std::string> left;
  Push(path, left);
  std::string here;
  for (int links = 0; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (name == ".." && !here.empty()) here.erase(here.rfind('/'));
    if (name == "." || name == "..") continue;
    std::string next = here;
    next.append("/").append(name);
    if (IsOffLimits(next)) return std::nullopt;
    // The job cannot enter this folder. Cover it with an empty one, which will
    // hold only the path to the mount point.
    if (!MayEnter(here)) Cover(here, "mode=755");

    struct stat info{};
    if (lstat(next.c_str(), &info) != 0) {
      if (errno != ENOENT || !AddFolder(here, name)) return std::nullopt;
    } else if (S_ISLNK(info.st_mode)) {
      std::array<char, PATH_MAX + 1> target{};
      if (++links > kMaxLinks ||
          readlink(next.c_str(), target.data(), PATH_MAX) <= 0) {
        return std::nullopt;
      }
      if (target[0] == '/') here.clear();
      Push(target.data(), left);
      continue;
    } else if (!S_ISDIR(info.st_mode)) {
      return std::nullopt;
    }
    here = std::move(next);
  }
  if (HoldsWhatJobsNeed(here)) return std::nullopt;
  return here;
}

void MountPoints::Seal() const {
  for (const Descriptor& cover : covers_) Restrict(cover.path(), MS_RDONLY);
}

bool MountPoints::MayEnter(const std::string& folder) const {
  if (folder.empty()) return true;
  const ActingAs acting(job_);
  // In a user namespace we can enter even what we hid, though the job cannot.
  struct stat info{};
  return stat((folder + "/.").c_str(), &info) == 0 &&
         (info.st_mode & 0111) != 0;
}

void MountPoints::Cover(const std::string& folder, const char* mode) {
  MountMemory(folder, mode);
  covers_.emplace_back(folder, O_PATH);
  AddOwnMount(folder);
}

// Whether `folder` is on one of the view's own mounts. The host is not always
// read-only, so trying mkdir could change the host.
bool MountPoints::IsOwn(const std::string& folder) const {
  const uint64_t mount = MountOf(folder);
  return std::ranges::any_of(own_, [&](const std::string& own) {
    return folder == own || (mount != 0 && mount == MountOf(own));
  });
}

bool MountPoints::AddFolder(const std::string& parent,
                            const std::string& name) {
  if (parent.empty()) return root_.Add(name);
  if (std::ranges::any_of(on_host_, [&](const std::string& writable) {
        return IsWithin(parent, writable);
      })) {
    return false;
  }
  const std::string path = parent + "/" + name;
  if (IsOwn(parent)) {
    if (mkdir(path.c_str(), 0755) == 0) return true;
    if (errno != EROFS && errno != EACCES && errno != EOVERFLOW) return false;
  }
  // The parent cannot be written to. Cover it with a tmpfs that mirrors its
  // entries, and make the new folder there.
  const Descriptor real(open(parent.c_str(), O_RDONLY | O_CLOEXEC));
  if (real.get() < 0 || ListFolder(parent).size() > kMaxMirrored) return false;
  const bool listed = [&] {
    const ActingAs acting(job_);
    return Descriptor(open(parent.c_str(), O_RDONLY | O_CLOEXEC)).get() >= 0;
  }();
  Cover(parent, listed ? "mode=755" : "mode=711");
  MirrorAll(real, parent);
  return mkdir(path.c_str(), 0755) == 0;
}

}  // namespace samerig::launcher
