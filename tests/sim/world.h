// The clock and the random numbers of one simulated run. Everything follows
// from the seed, so a failure can be replayed.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>

namespace samerig::sim {

class World {
 public:
  explicit World(uint64_t seed) : random_(seed) {}

  absl::Duration now() const { return now_; }
  // Actions due at one time run in the order that they were added.
  void At(absl::Duration time, std::function<void()> action) {
    actions_.emplace(std::max(time, now_), std::move(action));
  }
  void After(absl::Duration delay, std::function<void()> action) {
    At(now_ + delay, std::move(action));
  }
  // Stops early once a check has failed.
  void RunUntil(absl::Duration end) {
    while (violation_.empty() && !actions_.empty() &&
           actions_.begin()->first <= end) {
      auto next = actions_.extract(actions_.begin());
      now_ = next.key();
      next.mapped()();
    }
    now_ = end;
  }

  // The standard distributions differ between libraries, and these do not.
  uint64_t Below(uint64_t bound) { return random_() % bound; }
  bool OneIn(uint64_t odds) { return Below(odds) == 0; }
  absl::Duration Upto(absl::Duration most) {
    return absl::Milliseconds(Below(absl::ToInt64Milliseconds(most) + 1));
  }

  // Keeps the first claim that does not hold.
  void Check(bool holds, const char* claim) {
    if (holds || !violation_.empty()) return;
    violation_ = std::string(claim) + ", at " + absl::FormatDuration(now_);
  }
  const std::string& violation() const { return violation_; }

  // How often each kind of event happened, so that a test can check that the
  // runs covered it.
  std::map<std::string, uint64_t> counts;

 private:
  std::mt19937_64 random_;
  absl::Duration now_;
  std::multimap<absl::Duration, std::function<void()>> actions_;
  std::string violation_;
};

}  // namespace samerig::sim
