#include "agent/launcher/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

namespace samerig::launcher {
namespace {

// Shows `visit` the path and what is beneath it, following no link, for as
// long as it returns true.
template <typename Visitor>
void Walk(Entry root, const Visitor& visit) {
  std::vector<Entry> left = {std::move(root)};
  while (!left.empty()) {
    const Entry entry = std::move(left.back());
    left.pop_back();
    if (!visit(entry)) return;
    if (entry.type != DT_DIR) continue;
    for (const Entry& child : ListFolder(entry.name)) {
      left.push_back({entry.name + "/" + child.name, child.type});
    }
  }
}

bool IsBeneath(const std::string& path, const std::string& folder) {
  std::array<char, PATH_MAX> real{};
  return realpath(path.c_str(), real.data()) != nullptr &&
         std::string(real.data()).starts_with(folder + "/");
}

}  // namespace

void MakeFolder(const std::string& path) {
  struct stat info{};
  if (path.empty() ||
      (stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode))) {
    return;
  }
  const size_t slash = path.rfind('/');
  if (slash != std::string::npos) MakeFolder(path.substr(0, slash));
  if (stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) return;
  Check(mkdir(path.c_str(), 0755), "make the folder", path);
}

void Link(const std::string& path, const std::string& target) {
  MakeFolder(path.substr(0, path.rfind('/')));
  Remove(path);
  Check(symlink(target.c_str(), path.c_str()), "make the link", path);
}

void Remove(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) Check(-1, "remove", path);
}

Descriptor OpenPlainFile(const std::string& path) {
  const Descriptor found(path, O_PATH);
  struct stat info{};
  Check(fstat(found.get(), &info), "examine", path);
  if (!S_ISREG(info.st_mode)) throw Error{EINVAL, path + " is not a file"};
  return {path, O_RDONLY | O_NONBLOCK};
}

std::vector<std::string> FindFiles(const std::string& pattern,
                                   const std::string& within, size_t limit) {
  // glob(3) has no `**`, so the folder before one is walked, and filtered.
  const size_t any = pattern.find("/**");
  std::string shallow = pattern;
  for (size_t at = 0; (at = shallow.find("/**/", at)) != std::string::npos;)
    shallow.erase(at, 3);
  const auto wanted = [&](const std::string& file) {
    return any == std::string::npos ||
           fnmatch(pattern.c_str(), file.c_str(), 0) == 0 ||
           fnmatch(shallow.c_str(), file.c_str(), 0) == 0;
  };

  glob_t matches{};
  std::vector<std::string> paths;
  if (glob(pattern.substr(0, any).c_str(), GLOB_BRACE, nullptr, &matches) ==
      0) {
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);

  std::vector<std::string> files;
  for (const std::string& path : paths) {
    struct stat info{};
    if (!IsBeneath(path, within) || stat(path.c_str(), &info) != 0) continue;
    Walk({path, static_cast<int>(IFTODT(info.st_mode))},
         [&](const Entry& entry) {
           if (files.size() == limit) return false;
           if (entry.type == DT_REG && wanted(entry.name))
             files.push_back(entry.name);
           return true;
         });
  }
  return files;
}

Watches WatchOpens(const std::string& root, size_t limit, bool only_twins,
                   const std::vector<Twin>& twins) {
  // Where a twin would have this folder of the root. Empty if it would not.
  const auto in_twin = [](const Twin& twin, const std::string& folder) {
    return (folder + "/").starts_with(twin.part + "/")
               ? twin.folder + folder.substr(twin.part.size())
               : "";
  };
  const auto matters = [&](const std::string& folder) {
    return !only_twins || std::ranges::any_of(twins, [&](const Twin& twin) {
      return twin.part.starts_with(folder + "/") ||
             access(in_twin(twin, folder).c_str(), F_OK) == 0;
    });
  };
  // Half of the user's watches stay for the twins, and for other programs.
  const size_t allowed = std::strtoul(
      ReadStart("/proc/sys/fs/inotify/max_user_watches").c_str(), nullptr, 10);
  if (allowed > 1) limit = std::min(limit, allowed / 2);
  std::vector<std::string> beneath = {""};
  for (size_t next = 0; next < beneath.size() && beneath.size() <= limit;
       ++next) {
    for (const Entry& child : ListFolder(root + beneath[next])) {
      std::string folder = beneath[next] + "/" + child.name;
      if (child.type == DT_DIR && matters(folder))
        beneath.push_back(std::move(folder));
    }
  }
  // The watches are added after the walk, or the walk's own opens would fill
  // the event queue.
  Watches watches = {Descriptor(
      Check(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "watch", root))};
  watches.whole = beneath.size() <= limit;
  if (!watches.whole) beneath.resize(limit);
  // With IN_MASK_CREATE, a folder that is reached by a second path keeps the
  // watch and the name of the first.
  const auto add = [&](const std::string& folder) {
    const int number = inotify_add_watch(watches.events.get(), folder.c_str(),
                                         IN_OPEN | IN_ONLYDIR | IN_MASK_CREATE);
    if (number < 0) {
      if (errno == ENOSPC) watches.whole = false;
      return number;
    }
    watches.numbers.push_back(number);
    watches.folders.push_back(folder);
    return number;
  };
  for (const std::string& folder : beneath) {
    if (!only_twins) Check(add(root + folder), "watch", root + folder);
  }
  for (const Twin& twin : twins) {
    if (access(twin.folder.c_str(), F_OK) != 0) continue;
    for (const std::string& folder : beneath) {
      const std::string path = in_twin(twin, folder);
      // Python opens only the compiled form of a module that is up to date.
      if (!path.empty() && add(path) >= 0) add(path + "/__pycache__");
    }
  }
  return watches;
}

}  // namespace samerig::launcher
