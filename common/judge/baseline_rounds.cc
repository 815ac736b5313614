#include "common/judge/baseline_rounds.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "common/judge/regressions.h"

namespace samerig::judge {
namespace {

using Name = std::pair<std::string, std::string>;

Name NameOf(const v1::Result& result) {
  return {result.benchmark(), result.metric()};
}

bool BlamesTheBase(const v1::Failure& failure) {
  return failure.side() == v1::SIDE_BASE ||
         failure.kind() == v1::Failure::KIND_ANSWER;
}

void AddFailure(v1::Failure failure, v1::AttemptOutcome& outcome) {
  const bool listed =
      std::ranges::any_of(outcome.failures(), [&](const v1::Failure& other) {
        return other.benchmark() == failure.benchmark() &&
               other.side() == failure.side() && other.kind() == failure.kind();
      });
  if (!listed) *outcome.add_failures() = std::move(failure);
}

}  // namespace

BaselineRounds::BaselineRounds(const v1::Assignment& assignment)
    : assignment_(assignment) {
  if (assignment.last_turn().baselines().empty()) return;
  started_ = true;
  merged_ = assignment.last_turn();
  merged_.clear_launches();
  merged_.clear_wants_time();
  Plan(/*resumed=*/true);
}

void BaselineRounds::Plan(bool resumed) {
  std::map<uint32_t, std::vector<int>> open;
  for (int i = 0; i < merged_.results_size(); ++i) {
    const v1::Result& result = merged_.results(i);
    if (result.verdict() == v1::VERDICT_INCONCLUSIVE && !result.screened() &&
        (result.baseline() != 0 || (resumed && assignment_.job().has_base()))) {
      open[result.baseline()].push_back(i);
    }
  }
  for (auto& [baseline, results] : open) {
    rounds_.push_back({baseline, std::move(results)});
  }
}

bool BaselineRounds::OutOfTime(double elapsed_seconds) {
  const double budget = assignment_.job().budget_seconds();
  if (budget > 0 &&
      assignment_.last_turn().seconds() + elapsed_seconds >= budget) {
    return true;
  }
  // The grant never stops an attempt that has launched nothing yet.
  if (assignment_.has_grant_seconds() && launches() > 0 &&
      elapsed_seconds >= assignment_.grant_seconds()) {
    merged_.set_wants_time(true);
  }
  return merged_.wants_time();
}

const v1::Assignment* BaselineRounds::Next(double elapsed_seconds) {
  if (!started_) return &assignment_;
  if (rounds_.empty() || merged_.has_lab_fault() ||
      OutOfTime(elapsed_seconds)) {
    return nullptr;
  }
  const Round& round = rounds_.front();
  current_ = assignment_;
  if (round.baseline != 0) {
    *current_.mutable_job()->mutable_base()->mutable_build() =
        merged_.baselines(static_cast<int>(round.baseline - 1));
  }
  if (current_.has_grant_seconds()) {
    current_.set_grant_seconds(current_.grant_seconds() - elapsed_seconds);
  }
  // Present the earlier rounds as a previous turn of the job, in which only
  // this round's results are undecided. The Comparison then tests only those.
  v1::AttemptOutcome& before = *current_.mutable_last_turn();
  before.set_seconds(before.seconds() + elapsed_seconds);
  *before.mutable_results() = merged_.results();
  for (v1::Result& result : *before.mutable_results()) {
    if (result.gates()) result.set_verdict(v1::VERDICT_MEASURED);
  }
  for (const int index : round.results) {
    before.mutable_results(index)->set_verdict(v1::VERDICT_INCONCLUSIVE);
  }
  return &current_;
}

void BaselineRounds::Add(v1::AttemptOutcome outcome) {
  if (!std::exchange(started_, true)) {
    merged_ = std::move(outcome);
    return Plan(/*resumed=*/false);
  }
  const Round round = std::move(rounds_.front());
  rounds_.pop_front();
  merged_.set_launches(outcome.launches());
  merged_.set_disturbed_blocks(merged_.disturbed_blocks() +
                               outcome.disturbed_blocks());
  if (outcome.has_lab_fault()) {
    *merged_.mutable_lab_fault() = outcome.lab_fault();
    return;
  }
  Merge(round, outcome);
  merged_.set_wants_time(outcome.wants_time());
  merged_.set_builds_unused(outcome.builds_unused());
  *merged_.mutable_method() = outcome.method();
  *merged_.mutable_fingerprint() = outcome.fingerprint();
  if (!outcome.artifacts().empty()) merged_.set_artifacts(outcome.artifacts());
  if (!outcome.base_loaded().empty()) {
    *merged_.mutable_base_loaded() = outcome.base_loaded();
  }
  for (std::string& warning : *outcome.mutable_warnings()) {
    if (std::ranges::count(merged_.warnings(), warning) == 0) {
      merged_.add_warnings(std::move(warning));
    }
  }
}

bool BaselineRounds::HasFallbackBuild(const Round& round) const {
  if (round.baseline <= kFallbackBaseline) return false;
  const std::string& tree = merged_.baselines(kFallbackBaseline - 1).tree();
  return !tree.empty() &&
         tree != merged_.baselines(static_cast<int>(round.baseline - 1)).tree();
}

void BaselineRounds::Merge(const Round& round, v1::AttemptOutcome& outcome) {
  std::map<Name, v1::Result*> given;
  for (v1::Result& result : *outcome.mutable_results()) {
    given[NameOf(result)] = &result;
  }
  const bool blamed = std::ranges::any_of(outcome.failures(), BlamesTheBase);
  Round fallback_round = {kFallbackBaseline};
  // The labels that this round had to decide, and those of them for which it
  // gave no result.
  std::set<std::string> labels;
  std::set<std::string> lacking;
  for (const int index : round.results) {
    v1::Result& result = *merged_.mutable_results(index);
    const auto found = given.find(NameOf(result));
    const v1::Result* own = found == given.end() ? nullptr : found->second;
    const bool paired = own != nullptr && !own->base().values().empty();
    const bool is_new = own != nullptr && own->verdict() == v1::VERDICT_NEW;
    if (!paired && (is_new || blamed) && HasFallbackBuild(round)) {
      result.set_baseline(kFallbackBaseline);
      fallback_round.results.push_back(index);
      continue;
    }
    labels.insert(result.benchmark());
    if (own == nullptr) {
      lacking.insert(result.benchmark());
      result.set_reason("a launch failed before it was decided");
      result.set_unsafe(outcome.failures().empty());
      continue;
    }
    result = *own;
    result.set_baseline(round.baseline);
  }
  for (v1::Result& result : *merged_.mutable_results()) {
    const auto found = given.find(NameOf(result));
    if (result.gates() || !result.base().values().empty() ||
        found == given.end() || found->second->base().values().empty()) {
      continue;
    }
    result = *found->second;
    result.set_baseline(round.baseline);
  }
  // An old baseline may give results that the branch has since removed, so a
  // missing result counts only if this round had to decide it. The first round
  // has already listed the other results that are wrongly missing.
  for (v1::Failure& failure : *outcome.mutable_failures()) {
    const bool whole_job = failure.benchmark() == assignment_.job().name();
    const bool counts = BlamesTheBase(failure)
                            ? labels.contains(failure.benchmark()) ||
                                  (whole_job && !labels.empty())
                            : failure.kind() != v1::Failure::KIND_MISSING ||
                                  lacking.contains(failure.benchmark());
    if (counts) AddFailure(std::move(failure), merged_);
  }
  if (!fallback_round.results.empty())
    rounds_.push_front(std::move(fallback_round));
}

v1::AttemptOutcome BaselineRounds::Finish() {
  if (merged_.wants_time() && !merged_.failures().empty())
    merged_.clear_wants_time();
  const bool stood_in = std::ranges::count(merged_.results(), kFallbackBaseline,
                                           &v1::Result::baseline) > 0;
  if (!merged_.baselines().empty() && !stood_in && !merged_.wants_time()) {
    merged_.mutable_baselines(kFallbackBaseline - 1)->Clear();
  }
  return std::move(merged_);
}

}  // namespace samerig::judge
