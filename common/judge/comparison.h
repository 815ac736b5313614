// Decides what one attempt runs next, and turns its launches into verdicts.
// docs/method.md gives the method.
#pragma once

#include <memory>
#include <vector>

#include "samerig/v1/agent.pb.h"

namespace samerig::judge {

// More parsed results than this from one job is a failure.
inline constexpr size_t kMaxResults = 10000;

// Sides are numbered: the base, the candidate, then `other_candidates`.
inline constexpr size_t kBase = 0;
inline constexpr size_t kCandidate = 1;

struct Step {
  enum class Action {
    // Run `sides` back to back, as one v1::Block of `kind`, and Add() it.
    kRun,
    // Fetch the histories of `wanted`, and SetBaselines() them.
    kFetchBaselines,
    // Call Finish().
    kStop,
  };
  Action action = Action::kStop;
  v1::Block::Kind kind = v1::Block::KIND_UNSPECIFIED;
  std::vector<size_t> sides;
  // Whether the values are used, so that a disturbance invalidates the block.
  bool judged = false;
  // First wait this long, for a disturbance to pass.
  double wait_seconds = 0;
  // First put `sides` back to what `setup` left.
  bool refresh = false;
  // Afterwards, set `left_state` in the launches.
  bool check_state = false;
  std::vector<v1::Baseline> wanted;
};

// One attempt at one job. It does no I/O, and the same arguments and calls give
// the same steps and verdicts on any machine. Not thread-safe.
//
//   Comparison comparison(assignment);
//   for (Step step; (step = comparison.Next(t)).action != Step::Action::kStop;)
//     ... do what the step says ...
//   comparison.Finish(outcome);
//
// The caller labels samples and leaves the rest to this class: aliases, units,
// `better` from a MetricSpec, what gates, and results that are absent. A launch
// ends with its built-ins (`wall_time`, `cpu_time`, `peak_memory`); a parsed
// sample with the same label and metric takes a built-in's place.
//
// A screened job (`against`) may never launch its base, so the base need not be
// set up before a step names it.
class Comparison {
 public:
  // `assignment` must outlive it.
  explicit Comparison(const v1::Assignment& assignment);
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;
  ~Comparison();

  // `elapsed_seconds` is all the machine time that the attempt has taken. The
  // number of steps is bounded, and each call draws a new random order.
  Step Next(double elapsed_seconds);

  // Takes the block that the last step asked for, with its `seconds`, and fills
  // in its `fresh`, `stakes` and `seconds_left`. A block that is `disturbed`
  // may be cut short. It gives no values, and is asked for again.
  void Add(v1::Block& block);

  // A launch or the setup of one side failed, after the launches in `abandoned`
  // had succeeded. Do not Add() that block; go on with Next().
  //
  // A base that has never worked is tried three times in all. If it fails each
  // time, that is listed as allowed, the candidate is measured alone, and its
  // results are `new`.
  void LaunchFailed(const v1::Failure& failure,
                    const v1::Block& abandoned = {});

  // Like LaunchFailed, for a side that could not start or ran the wrong code.
  // That says nothing about the benchmark, so its results never become `new`.
  void SideUnusable(const v1::Failure& failure);

  // A launch succeeded, but reported an error for the result labelled
  // `failure.benchmark()`. Call it before the Add() of that launch's block; the
  // other results go on. A repeated failure is listed once.
  void ResultFailed(const v1::Failure& failure);

  // Call after each successful launch with the number of processes that it left
  // behind, and whether any of them was still busy.
  void LeftBehind(size_t side, int processes, bool working);

  // Takes the histories that kFetchBaselines asked for. A result that needs
  // pairs against one of `baselines.builds` is left inconclusive, for
  // BaselineRounds to decide in a later round.
  void SetBaselines(const v1::GetBaselinesResponse& baselines);

  // Appends to the outcome's `results`, `failures` (with `allowed` filled in)
  // and `warnings`, and sets its `method`, `disturbed_blocks` and `wants_time`.
  // It may be called before kStop; what is undecided is then inconclusive.
  //
  // A verdict is final. A gating result holds the values, the change and the
  // interval of the pairs up to its verdict, even if the job ran on for other
  // metrics; one that does not gate holds those of every pair. A screened
  // result holds the candidate's launches alone, and its change from the
  // history, with no interval. A result that failed is in `failures` only.
  void Finish(v1::AttemptOutcome& outcome) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace samerig::judge
