#include "common/judge/comparison.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "common/judge/attempt_time.h"
#include "common/judge/candidate_comparison.h"
#include "common/stats/shuffle.h"

namespace samerig::judge {
namespace {

constexpr size_t kDefaultLaunches = 5;
// Longer runs of one side are cut into blocks of this many launches, so that
// they stream back, a disturbance costs little, and no block outgrows a
// message.
constexpr size_t kMostLaunches = 16;

v1::Block::Kind KindOf(Purpose purpose) {
  switch (purpose) {
    case Purpose::kPair:
      return v1::Block::KIND_UNSPECIFIED;
    case Purpose::kShuffled:
      return v1::Block::KIND_SHUFFLED;
    case Purpose::kAlone:
      return v1::Block::KIND_ONE_SIDED;
    default:
      return v1::Block::KIND_WARMUP;
  }
}

}  // namespace

class Comparison::State {
 public:
  explicit State(const v1::Assignment& assignment)
      : assignment_(assignment),
        job_(assignment.job()),
        random_(assignment.id().seed()),
        time_(assignment),
        warmed_(2 + job_.other_candidates_size()),
        // Only the first attempt may run a shuffled block, so that a retry does
        // not add to the chance of a false alarm.
        may_shuffle_(assignment.id().attempt() <= 1 &&
                     job_.other_candidates().empty()) {
    conditions_.has_base = job_.has_base();
    conditions_.stateful = job_.has_service() && !job_.service().restart();
    const double alpha =
        assignment.alpha() / (1 + job_.other_candidates_size());
    comparisons_.emplace_back(assignment, conditions_,
                              job_.candidate().variant(), alpha);
    for (const v1::SideSpec& other : job_.other_candidates()) {
      comparisons_.emplace_back(assignment, conditions_, other.variant(),
                                alpha);
    }
  }

  Step Next(double elapsed_seconds) {
    time_.SetElapsed(elapsed_seconds);
    Step step = Choose();
    if (step.action != Step::Action::kRun) return step;
    if (time_.GaveUp()) return Stop(Cutoff::kDisturbance);
    if (!CanAfford(step)) return Stop(Cutoff::kBudget);
    step.wait_seconds = time_.TakeWait();
    return step;
  }

  void Add(v1::Block& block) {
    time_.Add(block);
    conditions_.measured_seconds += block.seconds();
    conditions_.stateful |=
        std::ranges::any_of(block.launches(), &v1::Launch::left_state);
    const bool counts = block.disturbed().empty();
    if (!counts) conditions_.disturbance = block.disturbed();
    block.set_fresh(refreshed_ && purpose_ == Purpose::kPair);

    for (size_t i = 0; i < comparisons_.size(); ++i) {
      const bool ran = std::ranges::count(sides_, kCandidate + i) > 0;
      if (!ran && purpose_ != Purpose::kShuffled &&
          sides_ != std::vector{kBase})
        continue;
      comparisons_[i].Add(block, purpose_);
      if (LaunchedBase(block) && conditions_.failed_base_tries > 0)
        comparisons_[i].MarkBaseFlaky();
    }
    base_worked_ |= LaunchedBase(block);
    if (counts) CountBlock();
    if (purpose_ == Purpose::kShuffled) AdvanceShuffledBlock(counts);
    block.set_seconds_left(SecondsLeft(block.seconds()));
  }

  void LaunchFailed(const v1::Failure& failure, const v1::Block& abandoned) {
    base_worked_ |= LaunchedBase(abandoned);
    if (failure.side() != v1::SIDE_BASE || base_worked_)
      return SideUnusable(failure);
    if (++conditions_.failed_base_tries == kBaseTries)
      conditions_.has_base = false;
    if (conditions_.failed_base_tries > 1) return;
    for (CandidateComparison& comparison : comparisons_)
      comparison.RecordFirstBaseFailure(failure);
  }

  void SideUnusable(const v1::Failure& failure) {
    for (CandidateComparison& comparison : comparisons_) {
      if (Concerns(failure, comparison)) comparison.Stop(failure);
    }
  }

  void ResultFailed(const v1::Failure& failure) {
    for (CandidateComparison& comparison : comparisons_) {
      if (Concerns(failure, comparison)) comparison.ResultFailed(failure);
    }
  }

  void LeftBehind(size_t side, int processes, bool working) {
    for (size_t i = 0; i < comparisons_.size(); ++i) {
      if (side != kBase && side != kCandidate + i) continue;
      comparisons_[i].same_work().LeftBehind(
          side == kBase ? v1::SIDE_BASE : v1::SIDE_CANDIDATE, processes,
          working);
    }
  }

  void SetBaselines(const v1::GetBaselinesResponse& baselines) {
    comparisons_[0].table().SetHistories(
        {baselines.baselines().begin(), baselines.baselines().end()});
    builds_ = baselines.builds();
    fetched_ = true;
  }

  void Finish(v1::AttemptOutcome& outcome) const {
    size_t gating_metrics = 0;
    for (const CandidateComparison& comparison : comparisons_) {
      comparison.Finish(outcome);
      gating_metrics += comparison.gating_metrics();
    }
    *outcome.mutable_baselines() = builds_;
    outcome.set_disturbed_blocks(time_.disturbed_blocks());
    outcome.set_wants_time(conditions_.cutoff == Cutoff::kBudget &&
                           time_.granted() && conditions_.has_base &&
                           (outcome.failures().empty() || trying_base_));
    v1::Method& method = *outcome.mutable_method();
    method.set_version(kMethodVersion);
    method.set_alpha(assignment_.alpha());
    method.set_seed(assignment_.id().seed());
    method.set_block_limit(BlockLimit(job_.max_blocks()));
    method.set_gating_metrics(gating_metrics);
  }

 private:
  static bool LaunchedBase(const v1::Block& block) {
    return std::ranges::count(block.launches(), v1::SIDE_BASE,
                              &v1::Launch::side) > 0;
  }

  static bool Concerns(const v1::Failure& failure,
                       const CandidateComparison& comparison) {
    return failure.side() == v1::SIDE_BASE ||
           failure.variant() == comparison.variant();
  }

  size_t launches() const {
    return job_.launches() == 0 ? kDefaultLaunches : job_.launches();
  }

  // The candidates that still run, and of which `holds` is true.
  std::vector<size_t> Candidates(bool (CandidateComparison::*holds)()
                                     const) const {
    std::vector<size_t> sides;
    for (size_t i = 0; i < comparisons_.size(); ++i) {
      if (comparisons_[i].running() && (comparisons_[i].*holds)())
        sides.push_back(kCandidate + i);
    }
    return sides;
  }

  Step Run(Purpose purpose, std::vector<size_t> sides) {
    purpose_ = purpose;
    sides_ = sides;
    return {.action = Step::Action::kRun,
            .kind = KindOf(purpose),
            .sides = std::move(sides),
            .judged = purpose != Purpose::kWarmUp,
            .check_state = conditions_.has_base && !conditions_.stateful &&
                           purpose != Purpose::kWarmUp &&
                           purpose != Purpose::kAlone};
  }

  Step Stop(Cutoff cutoff) {
    conditions_.cutoff = cutoff;
    return {};
  }

  Step Choose() {
    trying_base_ = false;
    const std::vector<size_t> running =
        Candidates(&CandidateComparison::running);
    if (running.empty()) return {};
    if (conditions_.has_base && conditions_.failed_base_tries > 0)
      return TryBase();
    if (!conditions_.has_base || comparisons_[0].screened()) {
      if (std::optional<Step> step = NextAlone(running))
        return *std::move(step);
    }
    if (!conditions_.has_base) {
      comparisons_[0].table().FailMissing();
      return {};
    }
    if (!shuffled_.empty()) {
      // Run the shuffled block two launches at a time, so that it can stop as
      // soon as it cannot confirm a slowdown.
      return Run(Purpose::kShuffled, {shuffled_.end() - 2, shuffled_.end()});
    }
    if (std::vector<size_t> open = Candidates(&CandidateComparison::NeedsPairs);
        !open.empty()) {
      return NextRound(std::move(open));
    }
    return Candidates(&CandidateComparison::NeedsBaseTry).empty() ? Step()
                                                                  : TryBase();
  }

  Step TryBase() {
    trying_base_ = true;
    return Run(Purpose::kWarmUp, {kBase});
  }

  // The next step of running the candidates without the base, or nullopt once
  // they have had enough launches.
  std::optional<Step> NextAlone(std::vector<size_t> sides) {
    CandidateComparison& first = comparisons_[0];
    if (launches_alone_ == 0 && !first.SkippedAll() &&
        warmed_[sides[0]] < job_.warmup() &&
        (time_.left() > 0 ||
         (warmed_[sides[0]] == 0 && conditions_.failed_base_tries == 0))) {
      return Run(Purpose::kWarmUp, std::move(sides));
    }
    // One launch is enough to clear most screened results, so fetch their
    // histories after the first.
    const bool before_history = first.screened() && !fetched_;
    if (before_history && (launches_alone_ > 0 || first.SkippedAll())) {
      return Step{.action = Step::Action::kFetchBaselines,
                  .wanted = first.WantedHistories()};
    }
    const bool wanted =
        launches_alone_ == 0 ? !first.SkippedAll() : first.NeedsMoreLaunches();
    if (!wanted || launches_alone_ >= launches() ||
        (launches_alone_ > 0 && time_.left() <= 0)) {
      return std::nullopt;
    }
    const size_t most = before_history || sides.size() > 1 ? 1 : kMostLaunches;
    if (sides.size() == 1) {
      sides.resize(
          time_.Affordable(std::min(launches() - launches_alone_, most)),
          sides[0]);
    }
    return Run(Purpose::kAlone, std::move(sides));
  }

  // The next warm-up or pair of the base and the candidates in `sides`.
  Step NextRound(std::vector<size_t> sides) {
    sides.push_back(kBase);
    stats::Shuffle(sides, random_);
    const bool refresh =
        !refreshed_ &&
        !Candidates(&CandidateComparison::NeedsFreshPairs).empty();
    if (refresh) std::ranges::fill(warmed_, 0);
    refreshed_ |= refresh;

    const size_t warm = std::max(job_.warmup(), 1U);
    std::vector<size_t> cold = sides;
    std::erase_if(cold, [&](size_t side) { return warmed_[side] >= warm; });
    if (cold.empty()) return Run(Purpose::kPair, std::move(sides));
    // The last warm-up is the first pair, if it is the last for every side.
    const bool paired =
        !refreshed_ && std::ranges::all_of(sides, [&](size_t side) {
          return warmed_[side] + 1 == warm;
        });
    Step step =
        Run(paired ? Purpose::kWarmUpPair : Purpose::kWarmUp, std::move(cold));
    step.refresh = refresh;
    return step;
  }

  // A budget is overrun by at most one pair: either one that started within the
  // budget, or the first, which always runs.
  bool CanAfford(const Step& step) const {
    if (purpose_ == Purpose::kAlone || !conditions_.has_base) return true;
    if (trying_base_) return time_.left() > 0;
    if (std::ranges::max(warmed_) == 0 && !step.refresh) return true;
    const double launches =
        static_cast<double>(step.sides.size()) * (step.refresh ? 2 : 1);
    return time_.left() > 0 &&
           (pairs_ < 2 || time_.left() >= time_.Cost(launches));
  }

  void CountBlock() {
    for (const size_t side : sides_) ++warmed_[side];
    if (purpose_ == Purpose::kAlone)
      launches_alone_ += std::ranges::count(sides_, sides_[0]);
    if (purpose_ == Purpose::kWarmUpPair || purpose_ == Purpose::kPair)
      ++pairs_;
    if (purpose_ != Purpose::kPair) return;
    refreshed_ = false;
    if (!may_shuffle_) return;
    const int size = comparisons_[0].BeginShuffled();
    if (size == 0) return;
    // Skip the shuffled block if it cannot finish, as part of one proves
    // nothing.
    if (time_.left() < time_.Cost(2.0 * (size + 1)))
      return comparisons_[0].EndShuffled(false);
    shuffled_.assign(size, kBase);
    shuffled_.resize(2 * shuffled_.size(), kCandidate);
    stats::Shuffle(shuffled_, random_);
  }

  // A disturbance ends the shuffled block, because repeating launches would
  // change the random order that the test relies on.
  void AdvanceShuffledBlock(bool counts) {
    shuffled_.resize(shuffled_.size() - 2);
    const bool sound =
        counts && !conditions_.stateful && comparisons_[0].shuffling();
    if (sound && !shuffled_.empty()) return;
    comparisons_[0].EndShuffled(sound);
    shuffled_.clear();
  }

  double SecondsLeft(double block_seconds) const {
    double launches = 0;
    if (!conditions_.has_base) {
      launches = static_cast<double>((this->launches() - launches_alone_) *
                                     comparisons_.size());
    } else if (!shuffled_.empty()) {
      launches = static_cast<double>(shuffled_.size());
    } else {
      double rounds = 0;
      for (const CandidateComparison& comparison : comparisons_) {
        const double pairs = comparison.running() ? comparison.PairsToGo() : 0;
        launches += pairs;
        rounds = std::max(rounds, pairs);
      }
      launches += rounds;
      if (!Candidates(&CandidateComparison::NeedsFreshPairs).empty())
        launches *= 2;
    }
    return std::max(
        std::min(time_.Cost(launches), time_.left() - block_seconds), 0.0);
  }

  const v1::Assignment& assignment_;
  const v1::JobSpec& job_;
  stats::Random random_;
  AttemptConditions conditions_;
  AttemptTime time_;
  std::deque<CandidateComparison> comparisons_;

  // These three describe the step that Next() returned last.
  Purpose purpose_ = Purpose::kWarmUp;
  std::vector<size_t> sides_;
  bool trying_base_ = false;

  bool base_worked_ = false;
  bool fetched_ = false;
  google::protobuf::RepeatedPtrField<v1::Source> builds_;
  // By side, the launches since it was set up or refreshed.
  std::vector<size_t> warmed_;
  // Whether the sides were reset to fresh state, and have given no pair since.
  bool refreshed_ = false;
  // Counted launches of each candidate alone, and rounds of pairs.
  size_t launches_alone_ = 0;
  size_t pairs_ = 0;
  const bool may_shuffle_;
  // The sides still to launch in the current shuffled block, taken from the
  // end.
  std::vector<size_t> shuffled_;
};

Comparison::Comparison(const v1::Assignment& assignment)
    : state_(std::make_unique<State>(assignment)) {}

Comparison::~Comparison() = default;

Step Comparison::Next(double elapsed_seconds) {
  return state_->Next(elapsed_seconds);
}

void Comparison::Add(v1::Block& block) { state_->Add(block); }

void Comparison::LaunchFailed(const v1::Failure& failure,
                              const v1::Block& abandoned) {
  state_->LaunchFailed(failure, abandoned);
}

void Comparison::SideUnusable(const v1::Failure& failure) {
  state_->SideUnusable(failure);
}

void Comparison::ResultFailed(const v1::Failure& failure) {
  state_->ResultFailed(failure);
}

void Comparison::LeftBehind(size_t side, int processes, bool working) {
  state_->LeftBehind(side, processes, working);
}

void Comparison::SetBaselines(const v1::GetBaselinesResponse& baselines) {
  state_->SetBaselines(baselines);
}

void Comparison::Finish(v1::AttemptOutcome& outcome) const {
  state_->Finish(outcome);
}

}  // namespace samerig::judge
