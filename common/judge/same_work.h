// Whether the sides did the same work, whatever their values say.
#pragma once

#include <climits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "samerig/v1/result.pb.h"

namespace samerig::judge {

// Compares the answers of a base and a candidate, the processes that they leave
// running, and the build types that they report.
class SameWorkCheck {
 public:
  explicit SameWorkCheck(const v1::JobSpec& job) : job_(job) {}

  void Add(const v1::Launch& launch);
  // See Comparison::LeftBehind.
  void LeftBehind(v1::Side side, int processes, bool working);

  // Why the sides cannot be compared, if so. One reason is that only one side
  // leaves processes running, in at least half of its launches. Until the job
  // has `ended`, that takes a few launches, in case the other side does so too.
  std::optional<v1::Failure> Fault(bool ended) const;

  // Whether a launch of the candidate gave no answer that could be read.
  bool lacks_answer() const { return lacks_answer_; }

  // Whether the candidate cannot be cleared without a launch of the base.
  bool NeedsBase() const;

  std::vector<std::string> Warnings() const;

 private:
  using Answers = std::vector<std::string>;
  struct Side {
    size_t launches = 0;
    size_t left_running = 0;
    // Over all launches: the fewest and most processes left behind, and whether
    // every launch left a busy one.
    int fewest_left = INT_MAX;
    int most_left = 0;
    bool always_working = true;
    std::string build_type;
  };

  void CompareAnswers(const Answers& answers, v1::Side side);
  // The failure, if any, when both sides leave processes behind.
  std::optional<v1::Failure> UnmeasuredWork(bool ended) const;

  const v1::JobSpec& job_;
  Side base_;
  Side candidate_;
  // The answers of the base's first launch are taken as right. The candidate's
  // answers wait in `unchecked_` until those are known.
  std::optional<Answers> right_answers_;
  std::set<Answers> unchecked_;
  std::optional<v1::Failure> wrong_answer_;
  bool lacks_answer_ = false;
};

}  // namespace samerig::judge
