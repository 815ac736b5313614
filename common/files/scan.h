// From a local folder to a Tree.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>

#include "common/base/file.h"
#include "samerig/v1/files.pb.h"

namespace samerig::files {

struct LocalTree {
  Path root;
  v1::Tree tree;
  // The digest of the serialised `tree`, by which a v1::Source names it.
  std::string digest;
  // ContentDigest(tree).
  std::string content;
  // The total size of its files.
  uint64_t bytes = 0;
  // The cache file that holds the listing last uploaded for this folder. May be
  // empty.
  Path last_sent;
};

// Everything under `root` but sockets, pipes and device nodes, with its dates
// and modes. A link that is absolute but stays inside becomes relative; any
// other is kept as it is.
// Digests are remembered in `cache_folder`, unless that is empty. Every error
// is InvalidArgument, and names the file.
absl::StatusOr<LocalTree> ScanFolder(const Path& root,
                                     const Path& cache_folder = {});

// Like ScanFolder, but leaves out every `.git` and whatever `.samerigignore` in
// `root` lists.
absl::StatusOr<LocalTree> ScanBuild(const Path& root,
                                    const Path& cache_folder = {});

// As ScanFolder, for only these files, folders or globs, relative to `root`.
// One that is itself a link is followed, since the user named it. With `.`
// among them, it leaves out what ScanBuild does.
absl::StatusOr<LocalTree> ScanFiles(const Path& root,
                                    std::span<const std::string> names,
                                    const Path& cache_folder = {});

}  // namespace samerig::files
