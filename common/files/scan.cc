#include "common/files/scan.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest_cache.h"
#include "common/files/ignore.h"
#include "common/files/list_files.h"
#include "common/files/tree.h"

namespace samerig::files {
namespace {

namespace fs = std::filesystem;
using Entry = v1::Tree::Entry;

bool LeadsOut(const Path& relative) {
  return relative.empty() || relative.is_absolute() ||
         *relative.begin() == "..";
}

// Lists first and reads afterwards, so that a folder past the limit is refused
// quickly. Throws fs::filesystem_error.
class Scanner {
 public:
  Scanner(Path root, IgnoreRules ignored)
      : root_(std::move(root)), ignored_(std::move(ignored)) {}

  absl::Status AddMatches(const std::string& name) {
    const Path pattern = Path(name).lexically_normal();
    if (LeadsOut(pattern)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s is not inside %s; move or link it there, or pass it with --with",
          Quote(name), Printable(root_.native())));
    }
    if (fs::exists(root_ / pattern)) return AddNamed(pattern);
    const Path escaped = EscapeGlob(root_.native());
    glob_t found = {};
    const absl::Cleanup free_found = [&] { globfree(&found); };
    if (glob((escaped / pattern).c_str(), 0, nullptr, &found) != 0) {
      return absl::NotFoundError(absl::StrCat(
          "there is no ", Quote(name), " in ", Printable(root_.native())));
    }
    for (const char* match : std::span(found.gl_pathv, found.gl_pathc)) {
      RETURN_IF_ERROR(AddNamed(Path(match).lexically_relative(root_)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<LocalTree> Finish(DigestCache& cache) {
    SortFound();
    LocalTree local = {.root = root_};
    local.tree.mutable_entries()->Reserve(static_cast<int>(found_.size()));
    for (auto& [path, state] : found_) {
      Entry& entry = *local.tree.add_entries();
      entry.set_modified_ns(state.modified_ns);
      if (!S_ISLNK(state.mode)) entry.set_mode(state.mode & 0777);
      if (S_ISLNK(state.mode)) {
        entry.set_kind(Entry::KIND_LINK);
        entry.set_link_target(TargetOf(path));
      } else if (S_ISDIR(state.mode)) {
        entry.set_kind(Entry::KIND_FOLDER);
      } else {
        entry.set_kind(Entry::KIND_FILE);
        ASSIGN_OR_RETURN(*entry.mutable_digest(), cache.DigestOf(path, state));
        entry.set_size(state.size);
        entry.set_executable((state.mode & 0111) != 0);
        local.bytes += state.size;
      }
      entry.set_path(std::move(path));
    }
    std::jthread helper([&] { local.content = ContentDigest(local.tree); });
    RETURN_IF_ERROR(ValidateTree(local.tree));
    local.digest = Digest(local.tree.SerializeAsString());
    cache.Save();
    helper.join();
    return local;
  }

 private:
  absl::Status AddNamed(Path name) {
    if (!name.has_filename()) name = name.parent_path();
    if (name == ".") return AddContents("");
    for (Path path = name; !path.empty(); path = path.parent_path()) {
      struct stat info = {};
      if (stat((root_ / path).c_str(), &info) != 0) {
        // A glob also matches a dangling link, which is skipped.
        if (errno == ENOENT && path == name) continue;
        return ErrnoError(Printable((root_ / path).native()));
      }
      if (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))
        found_.push_back({path, StateOf(info)});
      if (S_ISDIR(info.st_mode) && path == name)
        RETURN_IF_ERROR(AddContents(name.native() + "/"));
    }
    in_order_ = false;
    return absl::OkStatus();
  }

  absl::Status AddContents(const std::string& folder) {
    in_order_ = found_.empty();
    RETURN_IF_ERROR(
        ListFiles(root_, folder, ignored_, kMaxTreeEntries + 1, found_));
    if (found_.size() > kMaxTreeEntries) SortFound();
    if (found_.size() <= kMaxTreeEntries) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s holds more than %d entries; list what does not run in "
        ".samerigignore, or install it on the machines and use host:/PATH",
        Printable(root_.native()), kMaxTreeEntries));
  }

  // Sorts, and removes the duplicates that overlapping names give. If a path
  // was found both as a link and as what it leads to, the latter is kept.
  void SortFound() {
    if (std::exchange(in_order_, true)) return;
    std::ranges::sort(found_, {}, [](const FoundFile& one) {
      return std::pair<const std::string&, bool>(one.path,
                                                 S_ISLNK(one.state.mode));
    });
    const auto repeated = std::ranges::unique(found_, {}, &FoundFile::path);
    found_.erase(repeated.begin(), repeated.end());
  }

  // Makes an absolute link into the tree relative, so that it works wherever
  // the tree is laid out.
  Path TargetOf(const Path& link) const {
    Path target = fs::read_symlink(root_ / link);
    if (target.is_relative()) return target;
    std::error_code error;
    const Path real =
        (fs::weakly_canonical(target.parent_path(), error) / target.filename())
            .lexically_normal();
    if (error || LeadsOut(real.lexically_relative(root_))) return target;
    return real.lexically_relative(root_ / link.parent_path());
  }

  Path root_;
  IgnoreRules ignored_;
  std::vector<FoundFile> found_;
  bool in_order_ = true;
};

absl::StatusOr<IgnoreRules> ReadIgnoreRules(const Path& root) {
  IgnoreRules rules;
  rules.Add(".git");
  const Path file = root / ".samerigignore";
  if (!fs::exists(fs::symlink_status(file))) return rules;
  if (!fs::is_regular_file(file) ||
      LeadsOut(fs::canonical(file).lexically_relative(root))) {
    return absl::InvalidArgumentError(
        absl::StrCat(Printable(file.native()),
                     " is not a file of that folder; replace it with a copy"));
  }
  ASSIGN_OR_RETURN(const std::string lines, ReadFile(file, size_t{1} << 20));
  if (lines.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(file.native()), " is not UTF-8 text; save it as UTF-8"));
  }
  rules.Add(lines);
  return rules;
}

absl::StatusOr<LocalTree> Scan(const Path& folder, bool use_ignore_rules,
                               std::span<const std::string> names,
                               const Path& cache_folder) try {
  if (!fs::is_directory(folder)) {
    return absl::NotFoundError(absl::StrCat(
        Quote(folder.native()),
        fs::exists(folder) ? " is not a folder" : ": no such folder"));
  }
  const Path root = fs::canonical(folder);
  ASSIGN_OR_RETURN(IgnoreRules ignored,
                   use_ignore_rules ? ReadIgnoreRules(root) : IgnoreRules());
  Scanner scanner(root, std::move(ignored));
  for (const std::string& name : names)
    RETURN_IF_ERROR(scanner.AddMatches(name));
  const Path cache_file =
      cache_folder.empty()
          ? Path()
          : cache_folder / Digest(root.native() + absl::StrJoin(names, "\n"));
  DigestCache cache(cache_file, root);
  ASSIGN_OR_RETURN(LocalTree local, scanner.Finish(cache));
  if (!cache_file.empty()) local.last_sent = cache_file.native() + ".sent";
  return local;
} catch (const fs::filesystem_error& error) {
  return absl::UnknownError(absl::StrCat("cannot read ",
                                         Printable(error.path1().native()),
                                         ": ", error.code().message()));
}

absl::StatusOr<LocalTree> AsUsersFault(absl::StatusOr<LocalTree> local) {
  if (!local.ok()) return absl::InvalidArgumentError(local.status().message());
  return local;
}

}  // namespace

absl::StatusOr<LocalTree> ScanBuild(const Path& root,
                                    const Path& cache_folder) {
  return AsUsersFault(Scan(root, /*use_ignore_rules=*/true,
                           std::vector<std::string>{"."}, cache_folder));
}

absl::StatusOr<LocalTree> ScanFolder(const Path& root,
                                     const Path& cache_folder) {
  return AsUsersFault(Scan(root, /*use_ignore_rules=*/false,
                           std::vector<std::string>{"."}, cache_folder));
}

absl::StatusOr<LocalTree> ScanFiles(const Path& root,
                                    std::span<const std::string> names,
                                    const Path& cache_folder) {
  const bool whole = std::ranges::any_of(names, [](const Path& name) {
    return (name / "").lexically_normal() == ".";
  });
  return AsUsersFault(Scan(root, whole, names, cache_folder));
}

}  // namespace samerig::files
