// Each result of a job may be held to a baseline of its own, and a Comparison
// has one base. So an attempt is made of passes: the first screens every
// result, and each later one runs pairs against one baseline, for those of its
// results that are still open. A job that is held to none has a single pass.
//
//   Passes passes(assignment);
//   while (const v1::Assignment* pass = passes.Next(seconds))
//     passes.Add(... the outcome of a Comparison of *pass ...);
//   outcome = passes.Finish();
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "samerig/v1/agent.pb.h"

namespace samerig::judge {

// It does no I/O. Not thread-safe.
class BaselineRounds {
 public:
  // `assignment` must outlive it.
  explicit BaselineRounds(const v1::Assignment& assignment);

  // Null when there are no more. It is valid until the next call.
  // `elapsed_seconds` is all the machine time that the attempt has taken.
  const v1::Assignment* Next(double elapsed_seconds);

  // Of the passes so far.
  uint32_t launches() const { return whole_.launches(); }

  // Its `launches` count on from launches().
  void Add(v1::AttemptOutcome outcome);

  v1::AttemptOutcome Finish();

 private:
  struct Round {
    // As in v1::Result.
    uint32_t baseline = 0;
    // Indexes into the whole outcome's results.
    std::vector<int> results;
  };

  void Plan(bool resumed);
  bool OutOfTime(double elapsed_seconds);
  void Merge(const Round& pass, v1::AttemptOutcome& outcome);
  bool HasStandIn(const Round& pass) const;

  const v1::Assignment& assignment_;
  bool started_ = false;
  v1::AttemptOutcome whole_;
  // The first is the one in hand.
  std::deque<Round> rounds_;
  v1::Assignment current_;
};

}  // namespace samerig::judge
