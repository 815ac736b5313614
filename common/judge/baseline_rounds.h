// Each result of a job may be judged against its own baseline build, but a
// Comparison has only one base. So an attempt runs in rounds. The first screens
// every result, and each later one runs pairs against one baseline, for those
// of its results that are still undecided. A job with no such baselines has a
// single round.
//
//   BaselineRounds rounds(assignment);
//   while (const v1::Assignment* round = rounds.Next(seconds))
//     rounds.Add(... the outcome of a Comparison of *round ...);
//   outcome = rounds.Finish();
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "samerig/v1/agent.pb.h"

namespace samerig::judge {

// Plans the rounds and merges their outcomes. Does no I/O. Not thread-safe.
class BaselineRounds {
 public:
  // `assignment` must outlive this object.
  explicit BaselineRounds(const v1::Assignment& assignment);

  // Returns the next round's assignment, or null if there is none. It is valid
  // until the next call. `elapsed_seconds` is all the machine time that the
  // attempt has taken.
  const v1::Assignment* Next(double elapsed_seconds);

  // The number of launches in the rounds so far.
  uint32_t launches() const { return merged_.launches(); }

  // Takes a round's outcome, whose `launches` must include the earlier rounds'.
  void Add(v1::AttemptOutcome outcome);

  v1::AttemptOutcome Finish();

 private:
  struct Round {
    // A position in the outcome's baselines, from 1. 0 is the job's own base.
    uint32_t baseline = 0;
    // Indexes into the whole outcome's results.
    std::vector<int> results;
  };

  void Plan(bool resumed);
  bool OutOfTime(double elapsed_seconds);
  void Merge(const Round& round, v1::AttemptOutcome& outcome);
  bool HasFallbackBuild(const Round& round) const;

  const v1::Assignment& assignment_;
  bool started_ = false;
  v1::AttemptOutcome merged_;
  // The rounds still to run. The first is the current one.
  std::deque<Round> rounds_;
  v1::Assignment current_;
};

}  // namespace samerig::judge
