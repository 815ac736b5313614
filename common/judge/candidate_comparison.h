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

// Why a block's launches are run.
enum class Purpose { kWarmUp, kWarmUpPair, kPair, kShuffled, kAlone };

// The state that all the CandidateComparisons of an attempt share.
struct AttemptConditions {
  // False if the job has no base, or once the base has failed every try.
  bool has_base = false;
  size_t failed_base_tries = 0;
  // Whether launches leave files or a service behind, which later ones see.
  bool stateful = false;
  // The total time of all blocks so far.
  double measured_seconds = 0;
  // Why the attempt stopped early, if it did.
  Cutoff cutoff = Cutoff::kRule;
  std::string disturbance;
};

class CandidateComparison {
 public:
  // `alpha` is this candidate's share of the chance of a false alarm.
  // `assignment` and `conditions` must outlive this object.
  CandidateComparison(const v1::Assignment& assignment,
                      const AttemptConditions& conditions, std::string variant,
                      double alpha);

  // Reads the launches of the base and of this candidate. Adds the differences
  // that count as evidence to the block's `stakes`.
  void Add(v1::Block& block, Purpose purpose);

  // Records a failed launch, after which this candidate is not launched again.
  void Stop(v1::Failure failure);
  // Records that the base failed its first launch. It will be tried again.
  void RecordFirstBaseFailure(v1::Failure failure);
  // Records that the base worked after failing. It is flaky, so its failure is
  // not allowed and the comparison stops.
  void MarkBaseFlaky();
  void ResultFailed(v1::Failure failure);

  // Whether results may be cleared by their history, without running pairs.
  bool screened() const;
  // Whether the job parses its output, and no launch of either side gave a
  // value.
  bool SkippedAll() const;
  // Whether more launches could tell anything.
  bool running() const;
  bool NeedsPairs() const;
  bool NeedsMoreLaunches() const;
  // Whether the base must be launched again before a failure that only it has
  // can be allowed. See kBaseTries.
  bool NeedsBaseTry() const;
  // Whether a result looked changed in a job that keeps state. Only pairs that
  // start from fresh state can confirm such a change.
  bool NeedsFreshPairs() const;
  double PairsToGo() const;

  // Starts a shuffled block for the results whose first two pairs were plainly
  // worse. Returns its launches per side, or 0 if there is no such result.
  int BeginShuffled();
  // Whether the shuffled block can still confirm a slowdown of some result.
  bool shuffling() const;
  // Ends the shuffled block. If it is `complete`, the results that it confirmed
  // are marked as regressed.
  void EndShuffled(bool complete);

  // Names the gating results whose histories should be fetched.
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

  // Whether `series` still needs pairs to reach a verdict.
  bool AwaitsVerdict(const Series& series) const;
  // Whether its history clears `series`, and no pairs that ran for other
  // results suggest a change.
  bool ClearedByHistory(const Series& series) const;
  Rule RuleOf(const Series& series) const;
  void BeginPairs();
  void ResumeEvidence(Series& series) const;
  void AddPair(v1::Block& block, bool warm_up);
  void Judge(Series& series);
  void AddShuffled();
  v1::Result ResultOf(const Series& series) const;
  // The result of a series that has its own baseline: cleared by its history,
  // or else inconclusive until a later round runs pairs against that baseline.
  v1::Result ResultBeforeBaselineRound(const Series& series) const;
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
  // The number of pairs in this attempt, including the warm-up pair.
  size_t pairs_ = 0;
  // How many results share `alpha_`. Counted at the first pair.
  size_t gating_metrics_ = 0;
};

}  // namespace samerig::judge
