#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace samerig::store {

// Remembers the large trees whose files are all known to be stored, and when
// each tree was last wanted. That time counts for all its files, so they need
// not be touched one by one. Thread-safe.
class WholeTrees {
 public:
  // Returns whether the tree is known to be complete, and if so marks it as
  // wanted now.
  bool Want(const std::string& tree);

  // The number of NoteLoss calls. Read it before checking a tree's files, and
  // pass it to Add.
  uint64_t losses() const;
  void Add(const std::string& tree, uint64_t losses_before);
  // Reports that a blob is gone which no sweep removed. Any tree may have held
  // it, so all must be checked again.
  void NoteLoss();

  // Returns the trees that are not in `keep` but were wanted after `since_ms`;
  // a sweep must leave their files. Forgets the other trees that are not in
  // `keep`.
  std::vector<std::string> BeginSweep(
      const absl::flat_hash_set<std::string>& keep, int64_t since_ms);

 private:
  struct Known {
    int64_t wanted_ms = 0;
    // `losses_` when the tree was checked. Once that is higher, the check no
    // longer counts.
    uint64_t losses = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Known> trees_;
  uint64_t losses_ = 0;
};

}  // namespace samerig::store
