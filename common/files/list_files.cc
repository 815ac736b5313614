#include "common/files/list_files.h"

#include <absl/strings/str_cat.h>
#include <absl/time/time.h>
#include <dirent.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::files {
namespace {

constexpr size_t kMostThreads = 8;
constexpr size_t kFoldersAThread = 16;

struct Folder {
  // Ends in a slash, so that it sorts in the same place as its contents.
  std::string path;
  // Both sorted by path.
  std::vector<FoundFile> children;
  std::vector<Folder> folders;
  absl::Status status;
};

class FileLister {
 public:
  FileLister(const Path& root, const IgnoreRules& ignored, size_t most)
      : root_(root.native() + "/"), ignored_(ignored), most_(most) {}

  // Lists all folders of one depth at once, and then those beneath them.
  absl::Status Run(Folder& top) {
    for (std::vector<Folder*> level = {&top}; !level.empty();) {
      ListAll(level);
      std::vector<Folder*> beneath;
      for (Folder* folder : level) {
        RETURN_IF_ERROR(folder->status);
        for (Folder& child : folder->folders) beneath.push_back(&child);
      }
      level = std::move(beneath);
    }
    return absl::OkStatus();
  }

  size_t count() const { return count_; }

 private:
  void ListAll(const std::vector<Folder*>& level) {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < level.size() && count_ < most_; i = next++)
        level[i]->status = List(*level[i]);
    };
    const size_t threads =
        std::min({kMostThreads, level.size() / kFoldersAThread,
                  size_t{std::thread::hardware_concurrency()}});
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < threads) helpers.emplace_back(work);
    work();
  }

  absl::Status List(Folder& folder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(
        opendir((root_ + folder.path).c_str()), closedir);
    if (!stream) return CannotRead(folder.path);
    while (folder.children.size() < most_) {
      errno = 0;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's.
      const dirent* child = readdir(stream.get());
      if (child == nullptr && errno != 0) return CannotRead(folder.path);
      if (child == nullptr) break;
      RETURN_IF_ERROR(Add(dirfd(stream.get()), *child, folder));
    }
    count_ += folder.children.size();
    std::ranges::sort(folder.children, {}, &FoundFile::path);
    std::ranges::sort(folder.folders, {}, &Folder::path);
    return absl::OkStatus();
  }

  absl::Status Add(int opened, const dirent& child, Folder& folder) const {
    const absl::string_view name = child.d_name;
    if (name == "." || name == "..") return absl::OkStatus();
    std::string path = absl::StrCat(folder.path, name);
    const bool typed = child.d_type != DT_UNKNOWN;
    if (typed && ignored_.Ignores(path, child.d_type == DT_DIR))
      return absl::OkStatus();
    struct stat info = {};
    if (fstatat(opened, child.d_name, &info, AT_SYMLINK_NOFOLLOW) != 0)
      return CannotRead(path);
    const bool is_folder = S_ISDIR(info.st_mode);
    if (!typed && ignored_.Ignores(path, is_folder)) return absl::OkStatus();
    if (is_folder) folder.folders.push_back({path + "/"});
    if (is_folder || S_ISREG(info.st_mode) || S_ISLNK(info.st_mode))
      folder.children.push_back({std::move(path), StateOf(info)});
    return absl::OkStatus();
  }

  absl::Status CannotRead(const std::string& path) const {
    const int error = errno;
    std::string name = root_ + path;
    if (name.ends_with('/')) name.pop_back();
    return absl::ErrnoToStatus(error,
                               absl::StrCat("cannot read ", Printable(name)));
  }

  const std::string root_;
  const IgnoreRules& ignored_;
  const size_t most_;
  std::atomic<size_t> count_ = 0;
};

void Flatten(Folder folder, std::vector<FoundFile>& found) {
  auto inner = folder.folders.begin();
  for (FoundFile& child : folder.children) {
    for (; inner != folder.folders.end() && inner->path < child.path; ++inner)
      Flatten(std::move(*inner), found);
    found.push_back(std::move(child));
  }
  for (; inner != folder.folders.end(); ++inner)
    Flatten(std::move(*inner), found);
}

}  // namespace

FileState StateOf(const struct stat& info) {
  return {info.st_dev,
          info.st_ino,
          static_cast<uint64_t>(info.st_size),
          absl::ToUnixNanos(absl::TimeFromTimespec(info.st_ctim)),
          absl::ToUnixNanos(absl::TimeFromTimespec(info.st_mtim)),
          info.st_mode};
}

absl::Status ListFiles(const Path& root, const std::string& folder,
                       const IgnoreRules& ignored, size_t most,
                       std::vector<FoundFile>& found) {
  Folder top = {folder};
  FileLister lister(root, ignored, most);
  RETURN_IF_ERROR(lister.Run(top));
  if (found.empty()) found.reserve(lister.count());
  Flatten(std::move(top), found);
  return absl::OkStatus();
}

}  // namespace samerig::files
