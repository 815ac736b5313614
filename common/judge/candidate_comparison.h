// One candidate against the base: its series, their pairs and their verdicts.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/judge/failure_list.h"
#include "common/judge/results.h"
#include "common/judge/same_work.h"
#include "common/judge/series_table.h"

namespace samerig::judge {

// What a block's launches are for.
enum class Purpose { kWarmUp, kWarmUpPair, kPair, kShuffled, kAlone };

// How the attempt stands, for all of its contests.
struct AttemptConditions {
  // False too once the base has failed every try.
  bool has_base = false;
  size_t failed_base_tries = 0;
  // Launches leave files or a service behind.
  bool stateful = false;
  // In all blocks.
  double measured_seconds = 0;
  // Why the attempt stopped early, if it did.
  Cutoff cutoff = Cutoff::kRule;
  std::string disturbance;
};

class CandidateComparison {
 public:
  // `alpha` is this candidate's share. The references must outlive it.
  CandidateComparison(const v1::Assignment& assignment,
                      const AttemptConditions& conditions, std::string variant,
                      double alpha);

  // Reads the base's launches and its own, and adds its stakes to the block.
  void Add(v1::Block& block, Purpose purpose);

  // A launch failed, and no more follow.
  void Stop(v1::Failure failure);
  // The base failed its first launch, and is tried again.
  void SuspectBase(v1::Failure failure);
  // It then worked, so that its failure comes and goes.
  void DistrustBase();
  void ResultFailed(v1::Failure failure);

  // Its history may clear it without pairs.
  bool screened() const;
  // Its output gave no result at all, and neither did the base's.
  bool SkippedAll() const;
  // Whether more launches could tell anything.
  bool running() const;
  bool NeedsPairs() const;
  bool NeedsMoreLaunches() const;
  // A result that only the base fails has not yet done so often enough.
  bool NeedsBaseTry() const;
  // A result looked changed, and only pairs from fresh state may say so.
  bool NeedsFreshPairs() const;
  double PairsToGo() const;

  // The launches a side of a shuffled block, if a result has just earned one.
  // The results that have are then open to it; else 0.
  int BeginShuffled();
  // Whether it may still confirm any of them.
  bool shuffling() const;
  // With `complete`, it flags those.
  void EndShuffled(bool complete);

  // The gating results, without values.
  std::vector<v1::Baseline> WantedHistories() const;
  SameWorkCheck& same_work() { return same_work_; }
  SeriesTable& table() { return table_; }
  const std::string& variant() const { return variant_; }
  size_t gating_metrics() const { return gating_metrics_; }

  void Finish(v1::AttemptOutcome& outcome) const;

 private:
  template <typename Predicate>
  bool AnyGating(Predicate holds) const {
    return std::ranges::any_of(table_.series(), [&](const Series& series) {
      return series.gates && !series.failed && holds(series);
    });
  }

  // Whether the job goes on for the sake of `series`.
  bool Open(const Series& series) const;
  // By its history, unless pairs that ran for other results say otherwise.
  bool Cleared(const Series& series) const;
  Rule RuleOf(const Series& series) const;
  void BeginPairs();
  void ResumeEvidence(Series& series) const;
  void AddPair(v1::Block& block, bool warm_up);
  void Judge(Series& series);
  void AddShuffled();
  v1::Result ResultOf(const Series& series) const;
  // Cleared by its screen, or else left for a pass against its baseline.
  v1::Result Held(const Series& series) const;
  v1::Result Undecided(const Series& series) const;

  const v1::Assignment& assignment_;
  const v1::JobSpec& job_;
  const AttemptConditions& conditions_;
  const std::string variant_;
  const double alpha_;
  FailureList failures_;
  SeriesTable table_;
  SameWorkCheck same_work_;
  bool failed_ = false;
  // Of this attempt, the warm-up pair included.
  size_t pairs_ = 0;
  // Fixed by the first pair.
  size_t gating_metrics_ = 0;
};

}  // namespace samerig::judge
