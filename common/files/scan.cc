#include "common/files/scan.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <glob.h>
#include <sys/stat.h>

#include <map>
#include <vector>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest_cache.h"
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
  explicit Scanner(Path root) : root_(std::move(root)) {}

  absl::Status AddMatches(const std::string& name) {
    const Path pattern = Path(name).lexically_normal();
    if (LeadsOut(pattern)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s is not inside %s; move or link it there, or pass it with --with",
          Quote(name), Printable(root_.native())));
    }
    if (fs::exists(root_ / pattern)) return AddNamed(pattern);
    const Path escaped = absl::StrReplaceAll(
        root_.native(),
        {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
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
    LocalTree local = {.root = root_};
    for (auto& [name, entry] : entries_) {
      entry.set_path(name);
      if (entry.kind() == Entry::KIND_FILE) {
        const Path path = root_ / name;
        struct stat info = {};
        if (stat(path.c_str(), &info) != 0)
          return ErrnoError(Printable(path.native()));
        ASSIGN_OR_RETURN(*entry.mutable_digest(), cache.DigestOf(path, info));
        entry.set_size(info.st_size);
        entry.set_executable((info.st_mode & 0111) != 0);
        local.bytes += info.st_size;
      }
      *local.tree.add_entries() = std::move(entry);
    }
    RETURN_IF_ERROR(ValidateTree(local.tree));
    local.digest = Digest(local.tree.SerializeAsString());
    cache.Save();
    return local;
  }

 private:
  absl::Status AddNamed(Path name) {
    if (!name.has_filename()) name = name.parent_path();
    if (name == ".") return AddContents("");
    for (Path parent = name.parent_path(); !parent.empty();
         parent = parent.parent_path()) {
      entries_[parent].set_kind(Entry::KIND_FOLDER);
    }
    return Add(name, fs::status(root_ / name).type());
  }

  absl::Status AddContents(const Path& folder) {
    for (const fs::directory_entry& child :
         fs::directory_iterator(root_ / folder)) {
      RETURN_IF_ERROR(
          Add(folder / child.path().filename(), child.symlink_status().type()));
    }
    return absl::OkStatus();
  }

  absl::Status Add(const Path& name, fs::file_type type) {
    if (entries_.size() >= kMaxTreeEntries) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%s holds more than %d entries; send only what runs, "
                          "or install it on the machines and use host:/PATH",
                          Printable(root_.native()), kMaxTreeEntries));
    }
    if (type == fs::file_type::regular) {
      entries_[name].set_kind(Entry::KIND_FILE);
    } else if (type == fs::file_type::directory) {
      entries_[name].set_kind(Entry::KIND_FOLDER);
      return AddContents(name);
    } else if (type == fs::file_type::symlink && !entries_.contains(name)) {
      ASSIGN_OR_RETURN(const Path target, InnerTarget(name));
      entries_[name].set_kind(Entry::KIND_LINK);
      entries_[name].set_link_target(target);
    }
    return absl::OkStatus();
  }

  // The link's target, in the form that ValidateTree accepts.
  absl::StatusOr<Path> InnerTarget(const Path& link) const {
    Path target = fs::read_symlink(root_ / link);
    if (target == target.lexically_normal() &&
        !LeadsOut((link.parent_path() / target).lexically_normal())) {
      return target;
    }
    const Path folder = root_ / link.parent_path();
    const Path resolved = fs::weakly_canonical(folder / target);
    if (LeadsOut(resolved.lexically_relative(root_))) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s is a link to %s, outside %s; replace it with a copy (cp -L), or "
          "make it with the suite's `links` key",
          Printable((root_ / link).native()), Quote(target.native()),
          Printable(root_.native())));
    }
    return resolved.lexically_relative(folder);
  }

  Path root_;
  std::map<std::string, Entry> entries_;
};

absl::StatusOr<LocalTree> Scan(const Path& folder,
                               std::span<const std::string> names,
                               const Path& cache_folder) try {
  if (!fs::is_directory(folder)) {
    return absl::NotFoundError(absl::StrCat(
        Quote(folder.native()),
        fs::exists(folder) ? " is not a folder" : ": no such folder"));
  }
  const Path root = fs::canonical(folder);
  Scanner scanner(root);
  for (const std::string& name : names)
    RETURN_IF_ERROR(scanner.AddMatches(name));
  DigestCache cache(
      cache_folder.empty()
          ? Path()
          : cache_folder / Digest(root.native() + absl::StrJoin(names, "\n")));
  return scanner.Finish(cache);
} catch (const fs::filesystem_error& error) {
  return absl::UnknownError(absl::StrCat("cannot read ",
                                         Printable(error.path1().native()),
                                         ": ", error.code().message()));
}

}  // namespace

absl::StatusOr<LocalTree> ScanFolder(const Path& root,
                                     const Path& cache_folder) {
  return ScanFiles(root, std::vector<std::string>{"."}, cache_folder);
}

absl::StatusOr<LocalTree> ScanFiles(const Path& root,
                                    std::span<const std::string> names,
                                    const Path& cache_folder) {
  auto local = Scan(root, names, cache_folder);
  if (!local.ok()) return absl::InvalidArgumentError(local.status().message());
  return local;
}

}  // namespace samerig::files
