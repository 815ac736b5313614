#include "agent/launcher/mounts.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "agent/launcher/wire.h"

namespace samerig::launcher {
namespace {

// Hide mounts these over its targets. They are empty, closed to all, and on a
// read-only mount.
constexpr const char* kCoverFile = "/.samerig-hidden-file";
constexpr const char* kCoverFolder = "/.samerig-hidden-folder";

void Propagate(const std::string& target, unsigned long flags) {
  Check(mount(nullptr, target.c_str(), nullptr, flags, nullptr),
        "change the propagation of", target);
}

void Make(const std::string& path, bool folder, mode_t mode) {
  const int made = folder ? mkdir(path.c_str(), mode)
                          : mknod(path.c_str(), S_IFREG | mode, 0);
  if (made != 0 && errno != EEXIST) Check(made, "make", path);
}

int OpenForWriting(const std::string& mount) {
  mount_attr change = {.attr_clr = MOUNT_ATTR_RDONLY};
  return mount_setattr(AT_FDCWD, mount.c_str(), 0, &change, sizeof(change));
}

}  // namespace

void Bind(const std::string& source, const std::string& target, int more) {
  Check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | more, nullptr),
        "mount on", target);
}

// A user namespace may add flags to a mount, but must repeat those it has.
void Restrict(const std::string& target, unsigned long flags) {
  struct statvfs info{};
  Check(statvfs(target.c_str(), &info), "examine", target);
  flags |= info.f_flag & (ST_RDONLY | ST_NOSUID | ST_NODEV | ST_NOEXEC);
  Check(mount(nullptr, target.c_str(), nullptr, MS_BIND | MS_REMOUNT | flags,
              nullptr),
        "restrict", target);
}

void MountMemory(const std::string& target, const std::string& options) {
  Check(mount("samerig", target.c_str(), "tmpfs", MS_NOSUID | MS_NODEV,
              options.c_str()),
        "mount a tmpfs on", target);
}

void Hide(const std::string& target, bool folder) {
  const int result = mount(folder ? kCoverFolder : kCoverFile, target.c_str(),
                           nullptr, MS_BIND, nullptr);
  // The target's owner may have just removed it.
  if (result != 0 && errno != ENOENT) Check(result, "mount on", target);
}

void Mirror(const Entry& entry, const std::string& from,
            const std::string& to) {
  const std::string source = from + "/" + entry.name;
  const std::string target = to + "/" + entry.name;
  if (entry.type == DT_LNK) {
    std::array<char, PATH_MAX + 1> text{};
    Check(readlink(source.c_str(), text.data(), PATH_MAX), "read", source);
    Check(symlink(text.data(), target.c_str()), "make", target);
    return;
  }
  Make(target, entry.type == DT_DIR, 0755);
  // Either may have become a link, which could lead to what is hidden.
  const Descriptor real(source, O_PATH | O_NOFOLLOW);
  const Descriptor place(target, O_PATH | O_NOFOLLOW);
  Check(mount(real.path().c_str(), place.path().c_str(), nullptr,
              MS_BIND | MS_REC, nullptr),
        "mount on", target);
}

void EnterOwnRoot(const std::string& stage) {
  Propagate("/", MS_REC | MS_SLAVE);
  MountMemory(stage, "mode=755");
  // The stage lies in one of the host's folders, and must be left out when that
  // folder is bound recursively.
  Propagate(stage, MS_UNBINDABLE);
  for (const Entry& entry : ListFolder("/")) {
    const std::string path = "/" + entry.name;
    if (path != kViewRoot && path != kCoverFile && path != kCoverFolder &&
        path != "/proc") {
      Mirror(entry, "", stage);
    }
  }
  Make(stage + "/proc", true, 0755);
  Check(mount("proc", (stage + "/proc").c_str(), "proc",
              MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
        "mount /proc");
  Propagate(stage, MS_PRIVATE);
  Make(stage + kViewRoot, true, 0755);
  Make(stage + kCoverFolder, true, 0);
  Make(stage + kCoverFile, false, 0);
  Check(chdir(stage.c_str()), "enter", stage);
  Check(syscall(SYS_pivot_root, ".", "."), "change the root");
  Check(umount2(".", MNT_DETACH), "leave the old root");
  Check(chdir("/"), "enter the new root");
}

void SealHost(const std::string& scratch) {
  Bind(scratch, scratch);
  // What is mounted in the scratch folder later must stay in this namespace.
  Propagate(scratch, MS_PRIVATE);
  mount_attr seal = {.attr_set = MOUNT_ATTR_RDONLY};
  Check(mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &seal, sizeof(seal)),
        "make mounts read-only");
  Check(OpenForWriting("/proc"), "write to /proc");
  Check(OpenForWriting(scratch), "write to", scratch);
  // Programs may change the mode of their terminal. /dev/pts may not be a
  // mount, so a failure is ignored.
  OpenForWriting("/dev/pts");
}

}  // namespace samerig::launcher
