// What a build holds, as the agent finds it. No link in it is ever followed on
// the disk, since a link may lead anywhere.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"

namespace samerig::measure {

// Every path is relative to the build. Thread-safe.
class BuildIndex {
 public:
  // An empty `root` is an empty build.
  explicit BuildIndex(Path root);

  size_t size() const { return entries_.size(); }
  // False if the build is too large to index, or part of it cannot be read.
  bool whole() const { return whole_; }
  bool Holds(const Path& path) const { return Find(path) != nullptr; }
  // The paths of the build's files and links that have this file name.
  std::vector<Path> Named(const Path& name) const;
  bool IsExecutable(const Path& path) const;

  // Whether both builds hold the same bytes at `path`, or a link that leads to
  // the same place outside the build.
  bool SameAt(const BuildIndex& other, const Path& path) const;
  bool SameLinksOut(const BuildIndex& other) const;

  // The source folders that `pip install -e` installed into the build.
  const std::vector<Path>& EditableInstalls() const;
  // Whether the build's root is itself a virtual or conda environment.
  bool IsEnvironment() const;
  // Whether `path` is a file in which an environment records its own location.
  // Such files differ between any two environments.
  bool RecordsEnvironmentPath(const Path& path) const;

  // Guesses the folders in which the build was made, likeliest first. The
  // guesses come from absolute paths in `text`, in the build's links and
  // scripts, and in files where toolchains record paths, such as
  // CMakeCache.txt.
  std::vector<Path> GuessOrigins(const std::string& text) const;
  // The absolute paths that its links, scripts and toolchain files name.
  const std::set<std::string>& NamedPaths() const;

 private:
  // Kept small, since a build may have 500,000 entries.
  struct Entry {
    // An offset into `names_`, and an index into `folders_`.
    uint32_t name = 0;
    uint32_t folder = 0;
    uint16_t name_size = 0;
    std::filesystem::file_type type = {};
  };
  // A folder is `likely` if it was mentioned with a path of the build after it,
  // and `bare` if it was mentioned by itself.
  struct Origins {
    std::set<Path> likely;
    std::set<Path> bare;
  };

  void List(uint32_t folder);
  std::string_view NameOf(const Entry& entry) const;
  std::string PathOf(const Entry& entry) const;
  std::span<const Entry> WithName(std::string_view name) const;
  const Entry* Find(const Path& path) const;
  // Resolves the build's own links in `path`, until it has none left or leads
  // out of the build.
  Path Follow(Path path) const;
  bool IsFile(const Path& path) const;
  const std::map<Path, Path>& LinksOut() const;
  void AddOrigins(const std::set<std::string>& named, Origins& origins) const;

  Path root_;
  std::string names_;
  // Each ends in a slash, but for the empty root.
  std::vector<std::string> folders_;
  absl::flat_hash_map<std::string_view, uint32_t> folder_numbers_;
  // Sorted by name, and then by folder.
  std::vector<Entry> entries_;
  // Maps each symbolic link's path to its target.
  absl::flat_hash_map<std::string, std::string> links_;
  bool whole_ = true;

  // Computed on first use, since only builds that differ need them.
  mutable std::once_flag has_links_out_;
  mutable std::map<Path, Path> links_out_;
  mutable std::once_flag has_named_paths_;
  mutable std::set<std::string> named_paths_;
  mutable std::once_flag has_noted_;
  mutable Origins noted_;
  mutable std::once_flag has_editable_;
  mutable std::vector<Path> editable_;
};

}  // namespace samerig::measure
