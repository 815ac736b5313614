// How much device time each owner has had of late.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <string>

namespace samerig::schedule {

class FairShare {
 public:
  explicit FairShare(absl::Duration half_life) : half_life_(half_life) {}

  // Adds device seconds that were spent by `time`, which is on the steady
  // clock.
  void Charge(const std::string& owner, double seconds, absl::Duration time);
  // Counts the expected cost of a running job, until a call with negative
  // `seconds` takes it back. Without this, the owner with the least use would
  // get every machine that is free at the same moment.
  void Advance(const std::string& owner, double seconds);

  // Drops the owners whose charges have decayed to nothing.
  void ForgetIdle(absl::Duration now);

  // Spent is the owner's decayed charges. Weight adds the expected cost of the
  // owner's running jobs.
  double Spent(const std::string& owner, absl::Duration now) const;
  double Weight(const std::string& owner, absl::Duration now) const;

 private:
  struct Account {
    double seconds = 0;
    absl::Duration time;
    double advanced = 0;
  };

  absl::Duration half_life_;
  std::map<std::string, Account> accounts_;
};

}  // namespace samerig::schedule
