#include "agent/measure/python_installs.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include "agent/devices/protocol/system.h"

namespace samerig::measure {
namespace {

constexpr size_t kMaxEnvironments = 32;
constexpr size_t kMaxSourceFolders = 32;
constexpr size_t kMaxMetadataBytes = size_t{1} << 20;

// The first group of each match.
std::set<Path> PathsMatching(const RE2& pattern, const std::string& text) {
  std::set<Path> paths;
  re2::StringPiece rest(text);
  for (std::string path; RE2::FindAndConsume(&rest, pattern, &path);)
    paths.emplace(path);
  return paths;
}

std::vector<Path> AmongPackages(const std::string& text,
                                const std::string& glob) {
  static const RE2 kEnvironment(R"re((/[^\s"'=:;,(){}]+)/bin(?:[/:\s"']|$))re",
                                RE2::Latin1);
  std::vector<Path> found;
  size_t environments = 0;
  for (const Path& folder : PathsMatching(kEnvironment, text)) {
    if (++environments > kMaxEnvironments) break;
    for (Path& path : devices::Glob(folder, "lib/python*/*-packages" + glob))
      found.push_back(std::move(path));
  }
  return found;
}

// Empty unless it is a plain file, as reading a pipe would never end.
std::string ReadMetadata(const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(symlink_status(path, ignored))) return "";
  return ReadFile(path, kMaxMetadataBytes).value_or("");
}

}  // namespace

std::set<Path> SourceFolders(const BuildIndex& build) {
  std::set<Path> folders;
  const auto add = [&](const Path& folder) {
    if (folders.size() < kMaxSourceFolders &&
        !absl::StrContains(folder.native(), "-packages"))
      folders.insert(folder);
  };
  for (const Path& marker : build.Named("__init__.py")) {
    const Path above = marker.parent_path().parent_path();
    const Path name = above.filename();
    if (above.empty() || name == "src" || name == "lib" || name == "python")
      add(above);
  }
  for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg"}) {
    for (const Path& project : build.Named(name)) {
      add(project.parent_path());
      add(project.parent_path() / "src");
    }
  }
  return folders;
}

std::string EnvironmentsNamedIn(const BuildIndex& build) {
  std::string text;
  for (const std::string& path : build.NamedPaths()) {
    std::error_code ignored;
    const bool is_top = exists(Path(path) / "pyvenv.cfg", ignored) ||
                        exists(Path(path) / "conda-meta", ignored);
    absl::StrAppend(&text, "\n", path, is_top ? "/bin" : "");
  }
  return text;
}

std::set<Path> PythonPathsIn(const std::string& text) {
  static const RE2 kSetting(R"re(PYTHONPATH=["']?([^\s"';]+))re", RE2::Latin1);
  static const RE2 kFolder("(?:^|:)(/[^:]*)", RE2::Latin1);
  std::set<Path> folders;
  for (const Path& value : PathsMatching(kSetting, text))
    folders.merge(PathsMatching(kFolder, value));
  return folders;
}

std::set<Path> PackageFolders(const std::string& text) {
  std::set<Path> folders;
  for (const Path& folder : AmongPackages(text, "")) {
    std::error_code error;
    const Path real = canonical(folder, error);
    if (!error) folders.insert(real);
  }
  return folders;
}

std::string EditableInstallMetadata(const std::string& text) {
  std::string notes;
  for (const Path& path :
       AmongPackages(text, "/{*.pth,*.egg-link,__editable__*.py}"))
    absl::StrAppend(&notes, "\n", ReadMetadata(path));
  return notes;
}

std::vector<InstalledCopy> InstalledCopies(const std::string& text) {
  static const RE2 kEditable(R"("editable"\s*:\s*true)");
  static const RE2 kSource(R"re("url"\s*:\s*"file://(/[^"]*)")re", RE2::Latin1);
  static const RE2 kModule(R"((?m)^([^,\n]+\.(?:py|so)),)", RE2::Latin1);
  std::vector<InstalledCopy> copies;
  for (const Path& path : AmongPackages(text, "/*.dist-info/direct_url.json")) {
    const std::string note = ReadMetadata(path);
    std::string source;
    if (RE2::PartialMatch(note, kEditable) ||
        !RE2::PartialMatch(note, kSource, &source))
      continue;
    const Path info = path.parent_path();
    copies.push_back({source, info.parent_path(),
                      PathsMatching(kModule, ReadMetadata(info / "RECORD"))});
  }
  return copies;
}

}  // namespace samerig::measure
