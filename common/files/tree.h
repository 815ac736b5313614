// The rules that a Tree from anywhere must meet before it touches a disk.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <functional>

#include "common/base/file.h"
#include "samerig/v1/files.pb.h"

namespace samerig::files {

inline constexpr size_t kMaxTreeEntries = 500'000;
// The largest size of a serialised Tree.
inline constexpr size_t kMaxTreeBytes = size_t{128} << 20;
// The size of a transfer chunk, before compression.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// OK means that entries are sorted and distinct, and that each lies in a real
// folder of the tree. So laying it out follows none of its links, which may
// lead anywhere.
absl::Status ValidateTree(const v1::Tree& tree);

// As ValidateTree, an entry at a time.
class TreeValidator {
 public:
  absl::Status Add(const v1::Tree::Entry& entry);

 private:
  // What is wrong with `path`, or nullptr.
  const char* FaultOfPath(absl::string_view path) const;

  absl::flat_hash_set<std::string> folders_;
  std::string previous_;
  size_t count_ = 0;
};

// Whether no link of a valid tree, or chain of links, leads out of it.
bool LinksStayInside(const v1::Tree& tree);

// Source.content: a digest of the tree that ignores dates and modes, apart from
// whether each file is executable.
std::string ContentDigest(const v1::Tree& tree);

// Parses and validates.
absl::StatusOr<v1::Tree> ParseTree(absl::string_view bytes);

// Makes a valid tree's folders and links under `root`, and has `place` make
// each file at the path that it is given.
using PlaceFile =
    std::function<absl::Status(const v1::Tree::Entry&, const Path&)>;
absl::Status LayOutTree(const v1::Tree& tree, const Path& root,
                        const PlaceFile& place);

}  // namespace samerig::files
