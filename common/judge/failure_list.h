#pragma once

#include <absl/strings/string_view.h>

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "samerig/v1/result.pb.h"

namespace samerig::judge {

// If the base fails on every one of this many tries, the failure is allowed, so
// that a fix or a new benchmark can land.
inline constexpr size_t kBaseTries = 3;

// An attempt's failures, each listed once, and which of them are allowed.
class FailureList {
 public:
  explicit FailureList(const v1::JobSpec& job) : job_(job) {}

  // Records the failure of a whole launch. A failure of the base may be allowed
  // if it came `from_first_launch`.
  void Stop(v1::Failure failure, bool from_first_launch);

  // Likewise for a single result. Later launches may report the same failure
  // again, and it is listed once.
  void Report(v1::Failure failure, bool from_first_launch);

  // Records a failure that was found by checking the values.
  void Add(absl::string_view label, v1::Side side, v1::Failure::Kind kind,
           std::string detail);

  // Whether a reported failure accounts for the absence of `label` on `side`.
  bool Explains(const std::string& label, v1::Side side) const;

  // Marks the base as flaky: it works at times, so its failures are not
  // excused.
  void MarkBaseFlaky() { base_is_flaky_ = true; }

  bool empty() const { return failures_.empty(); }

  // Whether the base has a failure that will be allowed once it has been tried
  // often enough.
  bool MayExcuseBase() const;

  // `base_tries` counts the base's launches, failed or not.
  void AppendTo(v1::AttemptOutcome& outcome, size_t base_tries) const;

 private:
  struct Entry {
    v1::Failure failure;
    bool from_first_launch = false;
  };

  bool Excusable(const Entry& entry) const;

  const v1::JobSpec& job_;
  std::vector<Entry> failures_;
  // The details reported for each label and side. Digits are removed, because a
  // detail may quote a value that differs in every launch.
  std::map<std::pair<std::string, v1::Side>, std::set<std::string>> reported_;
  bool base_is_flaky_ = false;
};

// "base" or "candidate".
absl::string_view SideName(v1::Side side);

}  // namespace samerig::judge
