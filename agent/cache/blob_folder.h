#pragma once

#include <absl/container/btree_map.h>
#include <absl/status/statusor.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <array>
#include <compare>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/cache/attributes.h"
#include "agent/cache/disk_space.h"
#include "common/base/file.h"
#include "samerig/v1/files.pb.h"

namespace samerig::cache {

// The cache's files, hard-linked into the trees that hold them. Hard links
// share a mode and a date, so the same bytes get one copy for each mode and
// date, and another for each duplicate within one tree. Not thread-safe.
//
// Nothing is flushed to disk. Instead a file is read and checked the first time
// that each agent process uses it, and after that by its Stamp.
class BlobFolder {
 public:
  using Entry = v1::Tree::Entry;

  // Names one copy. The first copy of any content is named by its digest alone.
  struct Key {
    static constexpr int32_t kFirst = -2;
    // The first release kept a second copy, for programs.
    static constexpr int32_t kFirstRunnable = -1;

    std::array<uint64_t, 4> digest = {};
    // One of the constants above, or the number of earlier files in the same
    // tree that have the same content, mode and date.
    int32_t repeat = kFirst;
    uint32_t mode = 0;
    int64_t date_ns = 0;
    auto operator<=>(const Key&) const = default;
  };

  // What must be fetched or copied to lay out a tree. Until the next plan or
  // ForgetPlan, no sweep removes the copies that this plan uses.
  struct Plan {
    // One key for each entry of the tree. Only the keys of files are used.
    std::vector<Key> keys;
    // One entry for each digest that must be fetched.
    std::vector<const Entry*> missing;
    // The sizes of the files that must be fetched or copied.
    std::vector<uint64_t> new_files;
  };

  static absl::StatusOr<BlobFolder> Open(const Path& folder,
                                         std::optional<Owner> owner);

  // Works out what `tree` lacks, and removes any damaged copy that it finds.
  absl::StatusOr<Plan> MakePlan(const v1::Tree& tree,
                                const std::stop_token& stop);
  void ForgetPlan() { ++plan_; }
  // Takes over `file`, which has the digest of `entry`.
  absl::Status Adopt(const Path& file, const Entry& entry);
  // Links the entry's file as `name` in the open `folder`. Call it only after
  // the plan's missing files have been adopted.
  absl::StatusOr<Stamp> Place(const Entry& entry, const Key& key, int folder,
                              const char* name);

  // Removes the files that no tree holds: all, or those that `tree` held.
  void Sweep();
  void SweepAfter(const v1::Tree& tree);
  // The space that all copies take, on a disk with blocks of `kBlockBytes`.
  DiskSpace space() const { return {bytes_, copies_.size()}; }

 private:
  struct Copy {
    Stamp stamp;
    // The last plan that can use it.
    uint32_t plan = 0;
    // Whether this process has written it, or read it in full.
    bool checked = false;
  };
  using Copies = absl::btree_map<Key, Copy>;

  BlobFolder(Path path, Fd folder, std::optional<Owner> owner)
      : path_(std::move(path)), folder_(std::move(folder)), owner_(owner) {}

  // The copy that can be linked as it is, or the end.
  Copies::iterator FindExact(const Key& key);
  // Whether the copy is intact. If not, it is removed.
  bool Check(Copies::iterator copy, const Entry& entry);
  // Any intact copy of the entry's bytes, or the end.
  Copies::iterator FindSource(const Key& key, const Entry& entry);
  bool IsInNoTree(const Key& key) const;
  // Turns `copy`, which no tree links to, into the first copy of its content,
  // with the mode and date of `entry`.
  absl::Status Reuse(Copies::iterator copy, const Entry& entry);
  absl::StatusOr<Stamp> Duplicate(const Key& source, const Key& key,
                                  const Entry& entry);
  void Note(const Key& key, const Copy& copy);
  Copies::iterator Forget(Copies::iterator copy);
  Copies::iterator RemoveIfUnused(Copies::iterator copy);

  Path path_;
  Fd folder_;
  std::optional<Owner> owner_;
  Copies copies_;
  uint64_t bytes_ = 0;
  uint32_t plan_ = 1;
};

}  // namespace samerig::cache
