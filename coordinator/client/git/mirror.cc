#include "coordinator/client/git/mirror.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>

#include "common/base/digest.h"
#include "common/base/same_bytes.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/client/git/checkout.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/git/incremental.h"

namespace samerig::cli {
namespace {

namespace fs = std::filesystem;

// A file changed this recently could change again without getting a new
// timestamp, so the next update compares its bytes.
constexpr absl::Duration kTooYoung = absl::Seconds(2);

// A file's state in the origin and in the copy, when they were last made equal.
struct CopiedStates {
  std::string origin;
  std::string copy;
};

using Stat = struct stat;

struct FileInfo : Stat {
  // Takes a string, because parsing a Path for each file costs more than lstat.
  explicit FileInfo(const std::string& path) : Stat() {
    if (lstat(path.c_str(), this) != 0) st_mode = 0;
  }
  bool exists() const { return st_mode != 0; }
  absl::Time modified() const { return absl::TimeFromTimespec(st_mtim); }
  std::string State() const {
    return absl::StrCat(st_ino, ":", st_size, ":", st_ctim.tv_sec, ":",
                        st_ctim.tv_nsec, ":");
  }
};

std::string Beneath(const Path& folder, const std::string& name) {
  return absl::StrCat(folder.native(), "/", name);
}

bool IsCompiled(const Path& file) {
  const absl::StatusOr<Fd> opened = OpenFile(file, O_RDONLY);
  std::string start(4, '\0');
  return opened.ok() && ReadUpTo(opened->get(), start.data(), 4).ok() &&
         (start == "\177ELF" || start == "!<ar");
}

class Copier {
 public:
  explicit Copier(const Mirror& mirror)
      : mirror_(mirror), last_build_(FileInfo(mirror.record).modified()) {
    const std::vector<std::string> entries =
        SplitEntries(ReadFile(mirror.record).value_or(""));
    for (size_t i = 0; i + 2 < entries.size(); i += 3)
      before_[entries[i]] = {entries[i + 1], entries[i + 2]};
  }

  absl::StatusOr<bool> Run() {
    RETURN_IF_ERROR(List(""));
    // Remove deleted files first, since a file may have become a folder, or the
    // reverse.
    for (const auto& [name, copied] : before_) {
      if (files_.contains(name)) continue;
      RemoveWithEmptyParents(name);
      changes_.any_removed = true;
    }
    std::string record;
    for (const auto& [name, file] : files_) {
      ASSIGN_OR_RETURN(const CopiedStates copied, Refresh(name, file));
      for (const std::string* field : {&name, &copied.origin, &copied.copy})
        record.append(*field).push_back('\0');
    }
    for (const Repository& repository : repositories_)
      RETURN_IF_ERROR(CopyHeadAndIndex(repository));
    RETURN_IF_ERROR(WriteFile(mirror_.record, record));
    return differs_;
  }

  const SourceChanges& changes() const { return changes_; }

 private:
  struct File {
    // Whether git tracks the file.
    bool tracked;
    FileInfo origin;
  };
  // The top repository, or a submodule.
  struct Repository {
    Path path;
    // As `git ls-files --stage -z` has it.
    std::string index;
  };

  absl::Status List(const Path& path) {
    const Path origin = mirror_.origin / path;
    ASSIGN_OR_RETURN(const std::string index,
                     GitIn(origin, {"ls-files", "--stage", "-z"}));
    ASSIGN_OR_RETURN(
        const std::string others,
        GitIn(origin, {"ls-files", "--others", "--exclude-standard", "-z"}));
    ASSIGN_OR_RETURN(const std::string changes,
                     GitIn(origin, {"status", "--porcelain", "-uno",
                                    "--ignore-submodules=dirty"}));
    differs_ |= !changes.empty();
    repositories_.push_back({path, index});
    const std::string prefix = path.empty() ? "" : path.native() + "/";
    for (const std::string& entry : SplitEntries(index))
      RETURN_IF_ERROR(Add(prefix + entry.substr(entry.find('\t') + 1), true));
    for (std::string& name : SplitEntries(others)) {
      if (name.ends_with('/')) name.pop_back();
      if (!IsBuildProduct(path / name))
        RETURN_IF_ERROR(Add(path / name, false));
    }
    return absl::OkStatus();
  }

  absl::Status Add(const std::string& name, bool tracked) {
    const FileInfo info(Beneath(mirror_.origin, name));
    if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) {
      if (!IsBehindLink(name))
        files_.insert_or_assign(name, File{tracked, info});
    } else if (FileInfo(mirror_.origin / name / ".git").exists()) {
      RETURN_IF_ERROR(List(name));
    }
    differs_ |= !tracked;
    return absl::OkStatus();
  }

  // Whether a parent folder of `name` is a symbolic link. Git still lists the
  // files of a folder that has become a link, and their copies would be written
  // to wherever it leads.
  bool IsBehindLink(const std::string& name) {
    const size_t slash = name.rfind('/');
    if (slash == std::string::npos) return false;
    const std::string folder = name.substr(0, slash);
    if (!linked_.contains(folder)) {
      const bool linked = S_ISLNK(FileInfo(mirror_.origin / folder).st_mode) ||
                          IsBehindLink(folder);
      linked_[folder] = linked;
    }
    return linked_[folder];
  }

  // Whether an untracked file is a product of the user's own build. If copied,
  // it could be mistaken for a build of the current sources, or point our build
  // at the user's checkout.
  bool IsBuildProduct(const Path& name) {
    const Path path = mirror_.origin / name;
    return IsBuildFolder(name) ||
           (S_ISREG(FileInfo(path).st_mode) && IsCompiled(path));
  }

  bool IsBuildFolder(const Path& name) {
    if (name.empty()) return false;
    if (!build_folders_.contains(name)) {
      const Path path = mirror_.origin / name;
      const auto holds = [&](const char* sign) {
        return FileInfo(path / sign).exists();
      };
      const bool built =
          IsBuildFolder(name.parent_path()) ||
          std::ranges::count(mirror_.not_sources, path) != 0 ||
          name.filename() == "__pycache__" || name.filename() == "CMakeFiles" ||
          name.filename() == "CMakeCache.txt" || holds("CMakeCache.txt") ||
          holds("build.ninja") || holds("pyvenv.cfg") || holds("CACHEDIR.TAG");
      build_folders_[name] = built;
    }
    return build_folders_[name];
  }

  void RemoveWithEmptyParents(Path name) const {
    if (unlink((mirror_.folder / name).c_str()) != 0) return;
    do {
      name = name.parent_path();
    } while (!name.empty() && rmdir((mirror_.folder / name).c_str()) == 0);
  }

  absl::StatusOr<CopiedStates> Refresh(const std::string& name,
                                       const File& file) {
    const FileInfo& origin = file.origin;
    const FileInfo copy(Beneath(mirror_.folder, name));
    const CopiedStates& known = before_[name];
    if (known.origin == origin.State() && known.copy == copy.State())
      return known;
    const Path from = mirror_.origin / name;
    const Path to = mirror_.folder / name;
    // An untracked file that our build has rewritten is a build output, so keep
    // it while the original is unchanged.
    const bool is_output = !file.tracked && copy.exists() &&
                           !known.copy.empty() && known.copy != copy.State();
    if (is_output && known.origin.starts_with(origin.State())) return known;
    std::error_code error;
    const bool equal =
        origin.st_mode == copy.st_mode && origin.st_size == copy.st_size &&
        (S_ISLNK(origin.st_mode)
             ? fs::read_symlink(from, error) == fs::read_symlink(to, error)
             : SameBytes(OpenFile(from, O_RDONLY), OpenFile(to, O_RDONLY)));
    if (!equal) RETURN_IF_ERROR(Copy(from, to));
    // A file that only our own build rewrote is not an edit.
    if (!equal && last_build_ != absl::UnixEpoch() &&
        !known.origin.starts_with(origin.State()))
      changes_.edited.push_back(name);
    // Keep the original's date, unless a changed source is older than the last
    // build. That one keeps the time of copying, so that it is rebuilt.
    if (!equal && (is_output || origin.modified() > last_build_)) {
      const std::array times = {origin.st_atim, origin.st_mtim};
      utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
    }
    const bool young =
        absl::Now() - absl::TimeFromTimespec(origin.st_ctim) < kTooYoung;
    return CopiedStates{origin.State() + (young ? "young" : ""),
                        FileInfo(to).State()};
  }

  static absl::Status Copy(const Path& from, const Path& to) {
    RETURN_IF_ERROR(RemoveAll(to));
    RETURN_IF_ERROR(MakeFolders(to.parent_path()));
    std::error_code error;
    fs::copy(from, to, fs::copy_options::copy_symlinks, error);
    if (error) {
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot copy ", Printable(from.native()), ": ", error.message()));
    }
    return absl::OkStatus();
  }

  // Gives the copy the origin's HEAD and index, for builds that ask git.
  absl::Status CopyHeadAndIndex(const Repository& repository) const {
    const Path origin = mirror_.origin / repository.path;
    const Path folder = mirror_.folder / repository.path;
    const std::string head =
        GitValueIn(origin, {"rev-parse", "--verify", "HEAD"});
    const Path note = folder / ".git/mirrored";
    const std::string state = Digest(head + repository.index);
    if (ReadFile(note).value_or("") == state) return absl::OkStatus();
    RETURN_IF_ERROR(InitSharedRepository(origin, folder));
    if (!head.empty()) {
      RETURN_IF_ERROR(
          GitIn(folder, {"update-ref", "--no-deref", "HEAD", head}).status());
    }
    RETURN_IF_ERROR(RemoveAll(folder / ".git/index"));
    RETURN_IF_ERROR(
        GitIn(folder, {"update-index", "-z", "--index-info"}, repository.index)
            .status());
    return WriteFile(note, state);
  }

  const Mirror& mirror_;
  // When the last build ended, or the epoch if there was none.
  const absl::Time last_build_;
  std::map<std::string, CopiedStates> before_;
  // The files to copy.
  std::map<std::string, File> files_;
  std::vector<Repository> repositories_;
  std::map<std::string, bool> build_folders_;
  std::map<std::string, bool> linked_;
  bool differs_ = false;
  SourceChanges changes_;
};

}  // namespace

absl::StatusOr<bool> UpdateMirror(const Mirror& mirror) {
  Copier copier(mirror);
  ASSIGN_OR_RETURN(const bool differs, copier.Run());
  if (CanBuildOnTop(mirror.folder, copier.changes())) return differs;
  RETURN_IF_ERROR(RemoveAll(mirror.record));
  RETURN_IF_ERROR(RemoveAll(mirror.folder));
  return Copier(mirror).Run();
}

void MarkBuilt(const Mirror& mirror) {
  utimensat(AT_FDCWD, mirror.record.c_str(), nullptr, 0);
}

}  // namespace samerig::cli
