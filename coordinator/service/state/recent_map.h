#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include <list>
#include <optional>
#include <string>

namespace samerig::state {

// The age and the number of entries at which a RecentMap drops its oldest.
struct RememberedLimit {
  absl::Duration age;
  size_t count = 0;
};

// For the keys that batches were submitted with. Age counts from the batch's
// end.
inline constexpr RememberedLimit kKeysKept = {absl::Hours(30 * 24), 100'000};
// For the usual duration of each job. Age counts from the job's last run.
inline constexpr RememberedLimit kDurationsKept = {absl::Hours(365 * 24),
                                                   200'000};

// A map that keeps only the entries that were put most recently. Times are on
// the steady clock.
template <typename Value>
class RecentMap {
 public:
  explicit RecentMap(const RememberedLimit& bound) : bound_(bound) {}
  RecentMap(const RecentMap&) = delete;
  RecentMap& operator=(const RecentMap&) = delete;

  // Call it in the order of `time`.
  void Put(std::string key, Value value, absl::Duration time) {
    if (const auto old = index_.find(key); old != index_.end()) {
      Erase(old->second);
    }
    entries_.push_back({std::move(key), value, time});
    index_[entries_.back().key] = std::prev(entries_.end());
    if (entries_.size() > bound_.count) Erase(entries_.begin());
  }

  std::optional<Value> Find(absl::string_view key) const {
    const auto found = index_.find(key);
    if (found == index_.end()) return std::nullopt;
    return found->second->value;
  }

  void ForgetOld(absl::Duration now) {
    while (!entries_.empty() && now - entries_.front().time >= bound_.age) {
      Erase(entries_.begin());
    }
  }

 private:
  struct Entry {
    std::string key;
    Value value;
    absl::Duration time;
  };
  using Position = typename std::list<Entry>::iterator;

  void Erase(Position entry) {
    index_.erase(entry->key);
    entries_.erase(entry);
  }

  const RememberedLimit bound_;
  // Oldest first.
  std::list<Entry> entries_;
  absl::flat_hash_map<absl::string_view, Position> index_;
};

}  // namespace samerig::state
