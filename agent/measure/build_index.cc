#include "agent/measure/build_index.h"

#include <dirent.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "common/base/same_bytes.h"

namespace samerig::measure {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxEntries = 500'000;
constexpr int kMaxLinks = 40;
constexpr size_t kMaxMetadataBytes = size_t{256} << 10;
constexpr size_t kMaxNotes = 2000;
constexpr size_t kMaxOrigins = 32;

absl::StatusOr<Fd> OpenPlain(const Path& path) {
  return OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

bool SameFiles(const Path& one, const Path& other) {
  std::error_code error;
  // Cached trees share the files that they have in common.
  if (fs::equivalent(one, other, error)) return true;
  if (fs::file_size(one, error) != fs::file_size(other, error)) return false;
  return SameBytes(OpenPlain(one), OpenPlain(other));
}

// Reads the text that follows `start` at the head of a file, up to
// kMaxMetadataBytes. Empty if the file does not begin with `start`.
std::string ReadMetadata(const Path& path, absl::string_view start) {
  const absl::StatusOr<Fd> file = OpenPlain(path);
  if (!file.ok()) return "";
  const auto read = [&](size_t most) {
    std::string text(most, '\0');
    text.resize(ReadUpTo(file->get(), text.data(), most).value_or(0));
    return text;
  };
  return read(start.size()) == start ? read(kMaxMetadataBytes) : "";
}

bool IsToolchainNote(std::string_view name) {
  return name.ends_with(".pth") || name.ends_with(".egg-link") ||
         name.starts_with("__editable__") || name == "direct_url.json" ||
         name == "pyvenv.cfg" || name == "CMakeCache.txt" ||
         name == "config.status";
}

bool MayBeScript(std::string_view folder, std::string_view name) {
  return folder.empty() || name.ends_with(".sh") || folder == "bin/" ||
         folder.ends_with("/bin/");
}

fs::file_type TypeOf(DIR* folder, const dirent& child) {
  struct stat info = {};
  if (child.d_type == DT_UNKNOWN)
    fstatat(dirfd(folder), child.d_name, &info, AT_SYMLINK_NOFOLLOW);
  switch (child.d_type | IFTODT(info.st_mode)) {
    case DT_REG:
      return fs::file_type::regular;
    case DT_DIR:
      return fs::file_type::directory;
    case DT_LNK:
      return fs::file_type::symlink;
    default:
      return fs::file_type::unknown;
  }
}

// Whether a space ends a path cannot be told, so both readings are taken.
std::set<std::string> PathsIn(const std::string& text) {
  static const RE2 kWord(R"re((?:^|[\s"'=:;,(!]|://)(/[^\s"'=:;,()]+))re",
                         RE2::Latin1);
  static const RE2 kPhrase(R"re((?:^|[\n"'=])(/[^\r\n"']+))re", RE2::Latin1);
  std::set<std::string> paths;
  for (const RE2* pattern : {&kWord, &kPhrase}) {
    re2::StringPiece rest(text);
    for (std::string path; RE2::FindAndConsume(&rest, *pattern, &path);) {
      paths.insert(path);
    }
  }
  return paths;
}

// Unrelated programs open these folders all the time, and nobody builds in
// them.
bool IsSystemFolder(const Path& folder) {
  static const RE2 kSystem(
      "/(usr|usr/local|tmp|var|var/tmp)?|"
      "/(usr/(local/)?)?(s?bin|lib[^/]*|share|include)(/.*)?|"
      "/(etc|dev|proc|sys|samerig)(/.*)?",
      RE2::Latin1);
  return RE2::FullMatch(folder.native(), kSystem);
}

}  // namespace

BuildIndex::BuildIndex(Path root) : root_(std::move(root)) {
  if (root_.empty()) return;
  folders_.emplace_back();
  for (uint32_t folder = 0; folder < folders_.size() && whole_; ++folder)
    List(folder);
  for (uint32_t folder = 0; folder < folders_.size(); ++folder)
    folder_numbers_[folders_[folder]] = folder;
  std::ranges::sort(entries_, {}, [&](const Entry& entry) {
    return std::pair(NameOf(entry), entry.folder);
  });
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
}

void BuildIndex::List(uint32_t folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> children(
      opendir((root_ / folders_[folder]).c_str()), closedir);
  if (!children) {
    whole_ = errno == EACCES;
    return;
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's.
  while (const dirent* child = readdir(children.get())) {
    const std::string_view name = child->d_name;
    if (name == "." || name == "..") continue;
    whole_ = entries_.size() < kMaxEntries;
    if (!whole_) return;
    const Entry& entry = entries_.emplace_back(Entry{
        static_cast<uint32_t>(names_.size()), folder,
        static_cast<uint16_t>(name.size()), TypeOf(children.get(), *child)});
    names_ += name;
    if (entry.type == fs::file_type::directory) {
      folders_.push_back(PathOf(entry) + "/");
    } else if (entry.type == fs::file_type::symlink) {
      std::error_code ignored;
      links_[PathOf(entry)] = fs::read_symlink(root_ / PathOf(entry), ignored);
    }
  }
}

std::string_view BuildIndex::NameOf(const Entry& entry) const {
  return {&names_[entry.name], entry.name_size};
}

std::string BuildIndex::PathOf(const Entry& entry) const {
  return std::string(folders_[entry.folder]).append(NameOf(entry));
}

std::span<const BuildIndex::Entry> BuildIndex::WithName(
    std::string_view name) const {
  const auto range = std::ranges::equal_range(
      entries_, name, {}, [&](const Entry& entry) { return NameOf(entry); });
  return {range.begin(), range.end()};
}

const BuildIndex::Entry* BuildIndex::Find(const Path& path) const {
  const std::string_view text = path.native();
  const size_t start = text.rfind('/') + 1;
  const auto folder = folder_numbers_.find(text.substr(0, start));
  if (folder == folder_numbers_.end()) return nullptr;
  const std::span<const Entry> named = WithName(text.substr(start));
  const auto found =
      std::ranges::lower_bound(named, folder->second, {}, &Entry::folder);
  return found != named.end() && found->folder == folder->second ? &*found
                                                                 : nullptr;
}

std::vector<Path> BuildIndex::Named(const Path& name) const {
  std::vector<Path> paths;
  for (const Entry& entry : WithName(name.native())) {
    if (entry.type != fs::file_type::directory)
      paths.emplace_back(PathOf(entry));
  }
  std::ranges::sort(paths);
  return paths;
}

Path BuildIndex::Follow(Path path) const {
  for (int links = 0; links < kMaxLinks; ++links) {
    // Replace the first component that is a link with its target.
    Path followed;
    bool found = false;
    for (const Path& part : path) {
      followed /= part;
      const auto link = found ? links_.end() : links_.find(followed.native());
      if (link == links_.end() || link->second.empty()) continue;
      followed = followed.parent_path() / link->second;
      found = true;
    }
    if (!found) break;
    path = followed.lexically_normal();
  }
  return path;
}

bool BuildIndex::IsFile(const Path& path) const {
  const Entry* entry = Find(path);
  return entry != nullptr && entry->type == fs::file_type::regular;
}

bool BuildIndex::IsExecutable(const Path& path) const {
  const Path file = Follow(path);
  std::error_code ignored;
  return IsFile(file) &&
         (fs::symlink_status(root_ / file, ignored).permissions() &
          fs::perms::owner_exec) != fs::perms::none;
}

bool BuildIndex::SameAt(const BuildIndex& other, const Path& path) const {
  const Path own = Follow(path);
  const Path theirs = other.Follow(path);
  if (IsFile(own) != other.IsFile(theirs)) return false;
  return IsFile(own) ? SameFiles(root_ / own, other.root_ / theirs)
                     : own == theirs;
}

const std::map<Path, Path>& BuildIndex::LinksOut() const {
  std::call_once(has_links_out_, [&] {
    for (const auto& link : links_) {
      Path end = Follow(link.first);
      if (end.is_absolute() || end.native().starts_with(".."))
        links_out_[link.first] = std::move(end);
    }
  });
  return links_out_;
}

bool BuildIndex::SameLinksOut(const BuildIndex& other) const {
  return LinksOut() == other.LinksOut();
}

const std::vector<Path>& BuildIndex::EditableInstalls() const {
  static const RE2 kEditable(R"("editable"\s*:\s*true)");
  // A URL with escapes is passed over.
  static const RE2 kFolder(R"re("url"\s*:\s*"file://(/[^"%\\]*)")re");
  std::call_once(has_editable_, [&] {
    for (const Path& path : Named("direct_url.json")) {
      const std::string text = ReadMetadata(root_ / path, "");
      if (std::string folder; RE2::PartialMatch(text, kEditable) &&
                              RE2::PartialMatch(text, kFolder, &folder)) {
        editable_.emplace_back(folder);
      }
    }
  });
  return editable_;
}

bool BuildIndex::IsEnvironment() const {
  return Holds("pyvenv.cfg") || Holds("conda-meta/history");
}

bool BuildIndex::RecordsEnvironmentPath(const Path& path) const {
  return path == "pyvenv.cfg" || (path.parent_path() == "bin" && IsFile(path) &&
                                  !ReadMetadata(root_ / path, "#!").empty());
}

const std::set<std::string>& BuildIndex::NamedPaths() const {
  std::call_once(has_named_paths_, [&] {
    for (const auto& link : links_) {
      if (link.second.starts_with('/')) named_paths_.insert(link.second);
    }
    size_t notes = 0;
    for (const Entry& entry : entries_) {
      if (entry.type != fs::file_type::regular) continue;
      if (IsToolchainNote(NameOf(entry))) {
        named_paths_.merge(PathsIn(ReadMetadata(root_ / PathOf(entry), "")));
      } else if (MayBeScript(folders_[entry.folder], NameOf(entry)) &&
                 ++notes <= kMaxNotes) {
        named_paths_.merge(PathsIn(ReadMetadata(root_ / PathOf(entry), "#!")));
      }
    }
  });
  return named_paths_;
}

void BuildIndex::AddOrigins(const std::set<std::string>& named,
                            Origins& origins) const {
  for (const std::string& name : named) {
    const Path path = (Path(name) / "").lexically_normal().parent_path();
    for (Path folder = path; folder.has_relative_path();
         folder = folder.parent_path()) {
      if (folder != path && !Holds(path.lexically_relative(folder))) continue;
      if (!IsSystemFolder(folder))
        (folder == path ? origins.bare : origins.likely).insert(folder);
    }
  }
}

std::vector<Path> BuildIndex::GuessOrigins(const std::string& text) const {
  std::call_once(has_noted_, [&] { AddOrigins(NamedPaths(), noted_); });
  Origins named = noted_;
  AddOrigins(PathsIn(text), named);
  std::vector<Path> origins(named.likely.begin(), named.likely.end());
  std::ranges::set_difference(named.bare, named.likely,
                              std::back_inserter(origins));
  std::erase_if(origins, [](const Path& folder) {
    std::error_code ignored;
    return !fs::is_directory(folder, ignored);
  });
  origins.resize(std::min(origins.size(), kMaxOrigins));
  return origins;
}

}  // namespace samerig::measure
