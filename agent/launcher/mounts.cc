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

namespace samerig::launcher {
namespace {

// Empty, closed to all, and on a read-only mount.
constexpr const char* kCoverFile = "/.samerig-hidden-file";
constexpr const char* kCoverFolder = "/.samerig-hidden-folder";

void Bind(const std::string& source, const std::string& target, int more = 0) {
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

void Propagate(const std::string& target, unsigned long flags) {
  Check(mount(nullptr, target.c_str(), nullptr, flags, nullptr),
        "change the propagation of", target);
}

void Make(const std::string& path, bool folder, mode_t mode) {
  Check(folder ? mkdir(path.c_str(), mode)
               : mknod(path.c_str(), S_IFREG | mode, 0),
        "make", path);
}

void Mirror(const Entry& entry, const std::string& stage) {
  const std::string source = "/" + entry.name;
  const std::string target = stage + source;
  if (entry.type == DT_LNK) {
    std::array<char, PATH_MAX + 1> text{};
    Check(readlink(source.c_str(), text.data(), PATH_MAX), "read", source);
    Check(symlink(text.data(), target.c_str()), "make", target);
    return;
  }
  Make(target, entry.type == DT_DIR, 0755);
  if (source == "/proc") {
    Check(mount("proc", target.c_str(), "proc",
                MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
          "mount /proc");
  } else {
    Bind(source, target, MS_REC);
  }
}

void Overlay(const std::vector<Descriptor>& sources,
             const std::string& target) {
  // Without `volatile`, unmounting would flush the whole file system.
  std::string options = "volatile,index=off,upperdir=" + sources[0].path() +
                        ",workdir=" + sources[1].path();
  for (size_t i = 2; i < sources.size(); ++i) {
    options += (i == 2 ? ",lowerdir=" : ":") + sources[i].path();
  }
  const auto with = [&](const char* more) {
    return mount("overlay", target.c_str(), "overlay", 0,
                 (options + more).c_str());
  };
  // Only the host's root may rename folders of a lower layer. In a user
  // namespace, a container's among them, the overlay needs other attributes.
  if (geteuid() == 0 && with(",redirect_dir=on") == 0) return;
  Check(with(",userxattr"), "mount an overlay on", target);
}

Descriptor OpenAs(const Identity& identity, const std::string& folder) {
  const ActingAs acting(identity);
  return {folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW};
}

}  // namespace

void EnterOwnRoot(const std::string& stage) {
  Propagate("/", MS_REC | MS_SLAVE);
  Check(mount("samerig", stage.c_str(), "tmpfs", MS_NOSUID, "mode=755"),
        "mount a tmpfs on", stage);
  // One of the host's folders holds the stage, and must not bring it along.
  Propagate(stage, MS_UNBINDABLE);
  for (const Entry& entry : ListFolder("/")) {
    const std::string path = "/" + entry.name;
    if (path != kViewRoot && path != kCoverFile && path != kCoverFolder) {
      Mirror(entry, stage);
    }
  }
  Propagate(stage, MS_PRIVATE);
  Make(stage + kViewRoot, true, 0755);
  Make(stage + kCoverFolder, true, 0);
  Make(stage + kCoverFile, false, 0);
  Check(chdir(stage.c_str()), "enter", stage);
  Check(syscall(SYS_pivot_root, ".", "."), "change the root");
  Check(umount2(".", MNT_DETACH), "leave the old root");
  Check(chdir("/"), "enter the new root");
  Restrict("/", MS_RDONLY);
}

void Mount(Message& steps, const Identity& job) {
  std::vector<Descriptor> sources;
  while (!steps.AtEnd()) {
    const auto step = static_cast<MountStep>(steps.TakeNumber());
    const std::string path = steps.Take();
    struct stat info{};
    switch (step) {
      case MountStep::kSource:
        sources.push_back(OpenAs({}, path));
        continue;
      case MountStep::kHostSource:
        sources.push_back(OpenAs(job, path));
        continue;
      case MountStep::kBind:
        Bind(sources[0].path(), path);
        break;
      case MountStep::kBindReadOnly:
        Bind(sources[0].path(), path);
        Restrict(path, MS_RDONLY);
        break;
      case MountStep::kOverlay:
        Overlay(sources, path);
        break;
      case MountStep::kMemory:
        if (stat(path.c_str(), &info) != 0) break;
        Check(mount("samerig", path.c_str(), "tmpfs", MS_NOSUID | MS_NODEV,
                    "size=100%"),
              "mount a tmpfs on", path);
        break;
      case MountStep::kHide:
        if (stat(path.c_str(), &info) != 0) break;
        Bind(S_ISDIR(info.st_mode) ? kCoverFolder : kCoverFile, path);
        break;
      case MountStep::kBarDevice:
        if (stat(path.c_str(), &info) != 0) break;
        Bind(path, path);
        Restrict(path, MS_NODEV);
        break;
    }
    sources.clear();
  }
}

}  // namespace samerig::launcher
