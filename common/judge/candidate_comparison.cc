#include "common/judge/candidate_comparison.h"

#include <absl/strings/str_cat.h>

#include <cmath>

#include "common/judge/gating.h"
#include "common/judge/screening.h"
#include "common/stats/summary.h"

namespace samerig::judge {
namespace {

template <typename Item>
bool RefersTo(const Item& item, const Series& series,
              const std::string& variant) {
  return item.benchmark() == series.label && item.metric() == series.metric &&
         item.variant() == variant;
}

// Takes up a result where the job's last turn left it.
void Resume(const v1::Result& last, Series& series) {
  if (last.verdict() != v1::VERDICT_INCONCLUSIVE) {
    series.settled = last;
    return;
  }
  series.fresh = last.fresh();
  if (last.base().values().empty()) return;
  series.counted = {
      {last.base().values().begin(), last.base().values().end()},
      {last.candidate().values().begin(), last.candidate().values().end()}};
  for (const double difference : last.differences())
    series.pairs.Add(difference);
  series.pairs.count = last.pairs();
}

}  // namespace

CandidateComparison::CandidateComparison(const v1::Assignment& assignment,
                                         const AttemptConditions& conditions,
                                         std::string variant, double alpha)
    : assignment_(assignment),
      job_(assignment.job()),
      conditions_(conditions),
      variant_(std::move(variant)),
      alpha_(alpha),
      failures_(job_),
      table_(job_, {assignment.aliases().begin(), assignment.aliases().end()},
             failures_),
      same_work_(job_) {}

void CandidateComparison::Add(v1::Block& block, Purpose purpose) {
  std::vector<const v1::Launch*> own;
  for (const v1::Launch& launch : block.launches()) {
    if (launch.side() != v1::SIDE_BASE && launch.variant() != variant_)
      continue;
    own.push_back(&launch);
    same_work_.Add(launch);
  }
  const bool first = !table_.launched(v1::SIDE_CANDIDATE);
  table_.Add(own);
  if (first && table_.launched(v1::SIDE_CANDIDATE)) {
    ChooseGating(job_, table_.series(), failures_);
  }
  table_.CheckPossible();
  if (!block.disturbed().empty()) return;

  if (purpose == Purpose::kAlone) {
    for (Series& series : table_.series()) {
      const std::vector<double>& values = series.latest.candidate;
      series.alone.insert(series.alone.end(), values.begin(), values.end());
    }
  } else if (purpose == Purpose::kShuffled) {
    AddShuffled();
  } else if (purpose != Purpose::kWarmUp && own.size() == 2) {
    AddPair(block, purpose == Purpose::kWarmUpPair);
  }
}

void CandidateComparison::BeginPairs() {
  for (Series& series : table_.series()) {
    if (!series.tested()) continue;
    ++gating_metrics_;
    for (const v1::Result& last : assignment_.last_turn().results()) {
      if (RefersTo(last, series, variant_)) Resume(last, series);
    }
    ResumeEvidence(series);
  }
}

// Continues from the evidence of earlier attempts, so that a retry does not add
// to the chance of a false alarm.
void CandidateComparison::ResumeEvidence(Series& series) const {
  for (const v1::Evidence& evidence : assignment_.evidence()) {
    if (!RefersTo(evidence, series, variant_)) continue;
    series.pairs.worse =
        stats::Wealth(stats::Wealth::kBoldBets, stats::Span(evidence.worse()));
    series.pairs.better =
        stats::Wealth(stats::Wealth::kBoldBets, stats::Span(evidence.better()));
  }
}

void CandidateComparison::AddPair(v1::Block& block, bool warm_up) {
  if (pairs_++ == 0) BeginPairs();
  const auto stake = [&](const Series& series, double difference) {
    v1::Stake& added = *block.add_stakes();
    added.set_benchmark(series.label);
    added.set_metric(series.metric);
    added.set_variant(variant_);
    added.set_margins(difference);
  };
  std::vector<double> gating;
  for (Series& series : table_.series()) {
    if (!series.on_base && !warm_up && !screened()) {
      series.alone.insert(series.alone.end(), series.latest.candidate.begin(),
                          series.latest.candidate.end());
    }
    if (!series.paired() || series.baseline != 0) continue;
    const double difference =
        series.Worsening(series.latest.base[0], series.latest.candidate[0]);
    // A result that is judged against another baseline must not count towards
    // the job's groups in this round.
    const bool other_round =
        series.settled && series.settled->verdict() == v1::VERDICT_MEASURED;
    if (series.gates && !other_round) gating.push_back(difference);
    if (series.settled) continue;
    if (warm_up) {
      if (series.pairs.count == 0) series.pairs.AddWarmUp(difference);
      continue;
    }
    series.pairs.Add(difference);
    series.counted.Append(series.latest);
    if (!series.gates) continue;
    if (!conditions_.stateful || (series.fresh && block.fresh())) {
      series.pairs.Stake(difference);
      stake(series, difference);
    }
    Judge(series);
  }
  // The mean difference is evidence for the job's groups. Pairs that share kept
  // state are not independent, so only the first after the warm-up counts, and
  // any that starts from fresh state.
  const bool independent =
      !conditions_.stateful || block.fresh() || pairs_ == 2;
  if (!warm_up && independent && !gating.empty()) {
    stake(Series(), stats::Mean(gating));
  }
}

Rule CandidateComparison::RuleOf(const Series& series) const {
  Rule rule = series.RuleFor(
      alpha_ / static_cast<double>(std::max<size_t>(gating_metrics_, 1)));
  rule.most_pairs = size_t{kBlockPairs} * BlockLimit(job_.max_blocks());
  rule.least_pairs = std::min(
      rule.most_pairs,
      std::max<size_t>(
          job_.least_pairs(),
          conditions_.measured_seconds < kCheapSeconds ? kCheapPairs : 2));
  rule.may_flag = rule.may_flag && (!conditions_.stateful || series.fresh);
  return rule;
}

void CandidateComparison::Judge(Series& series) {
  const Rule rule = RuleOf(series);
  const v1::Verdict verdict = Decide(series.pairs, rule);
  if (verdict != v1::VERDICT_UNCHANGED && conditions_.stateful &&
      !series.fresh && LooksChanged(series.pairs)) {
    series.fresh = true;
    series.pairs = Pairs();
    series.counted = {};
    ResumeEvidence(series);
  } else if (verdict == v1::VERDICT_INCONCLUSIVE) {
    series.settled = Undecided(series);
  } else if (verdict != v1::VERDICT_UNSPECIFIED) {
    series.settled = PairedResult(series, rule, verdict);
  }
}

int CandidateComparison::BeginShuffled() {
  int size = 0;
  for (Series& series : table_.series()) {
    if (pairs_ != 2 || !AwaitsVerdict(series)) continue;
    const Rule rule = RuleOf(series);
    if (!WarrantsShuffledBlock(series.pairs, rule)) continue;
    series.shuffled.emplace();
    size = rule.shuffled_size;
  }
  return size;
}

void CandidateComparison::AddShuffled() {
  for (Series& series : table_.series()) {
    if (!series.shuffled) continue;
    series.shuffled->Append(series.latest);
    bool apart = !series.failed;
    for (const double base : series.shuffled->base) {
      for (const double candidate : series.shuffled->candidate) {
        apart = apart && series.Worsening(base, candidate) > 0;
      }
    }
    if (!apart) series.shuffled.reset();
  }
}

bool CandidateComparison::shuffling() const {
  return AnyGating(
      [](const Series& series) { return series.shuffled.has_value(); });
}

void CandidateComparison::EndShuffled(bool complete) {
  for (Series& series : table_.series()) {
    const std::optional<Values> values =
        std::exchange(series.shuffled, std::nullopt);
    if (!values || !complete) continue;
    // The shuffled launches are treated as pairs only to estimate the change.
    // They are dropped unless the result regressed.
    Series whole = series;
    whole.counted.Append(*values);
    for (size_t i = 0; i < values->base.size(); ++i) {
      whole.pairs.Add(series.Worsening(values->base[i], values->candidate[i]));
    }
    const Rule rule = RuleOf(whole);
    if (IsLargeEnough(whole.pairs, rule)) {
      series.settled = PairedResult(whole, rule, v1::VERDICT_REGRESSED);
    }
  }
}

void CandidateComparison::Stop(v1::Failure failure) {
  failures_.Stop(std::move(failure), /*from_first_launch=*/false);
  failed_ = true;
}

void CandidateComparison::RecordFirstBaseFailure(v1::Failure failure) {
  failures_.Stop(std::move(failure), /*from_first_launch=*/true);
}

void CandidateComparison::MarkBaseFlaky() {
  failures_.MarkBaseFlaky();
  failed_ = true;
}

void CandidateComparison::ResultFailed(v1::Failure failure) {
  failure.set_benchmark(table_.Renamed(failure.benchmark()));
  const bool first = !table_.launched(failure.side());
  failures_.Report(std::move(failure), first);
}

bool CandidateComparison::running() const {
  if (failed_ || same_work_.Fault(/*ended=*/false)) return false;
  return !table_.launched(v1::SIDE_CANDIDATE) || failures_.empty() ||
         AnyGating([](const Series&) { return true; });
}

bool CandidateComparison::screened() const {
  return !job_.against().empty() && !assignment_.has_last_turn();
}

bool CandidateComparison::AwaitsVerdict(const Series& series) const {
  return series.tested() && series.baseline == 0 && !series.settled &&
         !ClearedByHistory(series);
}

bool CandidateComparison::ClearedByHistory(const Series& series) const {
  return screened() && !judge::NeedsPairs(series) && !series.fresh &&
         !LooksChanged(series.pairs);
}

bool CandidateComparison::NeedsPairs() const {
  if (!table_.launched(v1::SIDE_BASE)) {
    return !screened() || AnyGating([](const Series& series) {
      return series.baseline == 0 && judge::NeedsPairs(series);
    }) || table_.any_missing() ||
           same_work_.NeedsBase() || SkippedAll();
  }
  // Run at least two pairs, so that results that do not gate get values too.
  const bool lacks_values = !screened() && pairs_ < 2 && !SkippedAll();
  return lacks_values ||
         AnyGating([&](const Series& series) { return AwaitsVerdict(series); });
}

bool CandidateComparison::SkippedAll() const {
  return table_.launched(v1::SIDE_CANDIDATE) && ReadsValues(job_) &&
         !table_.any_parsed();
}

bool CandidateComparison::NeedsMoreLaunches() const {
  const auto may_be_cleared = [&](const Series& series) {
    const bool has_base = conditions_.has_base || series.baseline != 0;
    return judge::NeedsMoreLaunches(series) &&
           !(has_base && CannotBeScreened(series));
  };
  return !SkippedAll() && (!screened() || AnyGating(may_be_cleared));
}

bool CandidateComparison::NeedsBaseTry() const {
  return failures_.MayExcuseBase() &&
         table_.launches(v1::SIDE_BASE) < kBaseTries;
}

bool CandidateComparison::NeedsFreshPairs() const {
  return AnyGating([&](const Series& series) {
    return AwaitsVerdict(series) && series.fresh;
  });
}

double CandidateComparison::PairsToGo() const {
  double most = 0;
  for (const Series& series : table_.series()) {
    if (!AwaitsVerdict(series)) continue;
    const Rule rule = RuleOf(series);
    const double to_cap = static_cast<double>(rule.most_pairs) -
                          static_cast<double>(series.pairs.count);
    most = std::max(
        most, std::clamp(to_cap, 1.0, judge::PairsToGo(series.pairs, rule)));
  }
  return most;
}

std::vector<v1::Baseline> CandidateComparison::WantedHistories() const {
  std::vector<v1::Baseline> wanted;
  for (const Series& series : table_.series()) {
    if (!series.gates || series.failed) continue;
    v1::Baseline& one = wanted.emplace_back();
    one.set_benchmark(series.label);
    one.set_metric(series.metric);
    one.set_unit(series.unit);
    one.set_total_memory(series.total_memory);
  }
  return wanted;
}

v1::Result CandidateComparison::Undecided(const Series& series) const {
  const Rule rule = RuleOf(series);
  v1::Result result = PairedResult(series, rule, v1::VERDICT_INCONCLUSIVE);
  if (failed_) {
    // The failure decides the job's outcome. It may be an allowed failure, so
    // this result must not block the batch.
    result.set_unsafe(false);
    result.clear_ruled_out();
    result.set_reason("a launch failed before it was decided");
  } else {
    result.set_reason(WhyUndecided(series, rule, conditions_.cutoff));
  }
  if (conditions_.cutoff == Cutoff::kDisturbance) {
    absl::StrAppend(result.mutable_reason(),
                    " (the device stayed disturbed: ", conditions_.disturbance,
                    ")");
  }
  return result;
}

v1::Result CandidateComparison::ResultBeforeBaselineRound(
    const Series& series) const {
  const bool cleared = !judge::NeedsPairs(series) && !same_work_.NeedsBase();
  v1::Result result = cleared
                          ? ScreenedResult(series, job_.against())
                          : OneSidedResult(series, v1::VERDICT_INCONCLUSIVE);
  result.set_baseline(series.baseline);
  if (!cleared) {
    result.set_unsafe(true);
    result.set_reason(
        "no time was left for pairs against its baseline; raise the budget");
  }
  return result;
}

v1::Result CandidateComparison::ResultOf(const Series& series) const {
  if (series.settled) return *series.settled;
  if (series.baseline != 0) return ResultBeforeBaselineRound(series);
  const bool base_lacks_it = table_.launched(v1::SIDE_BASE)
                                 ? !series.on_base
                                 : job_.has_base() && !conditions_.has_base;
  if (!series.gates && !series.counted.base.empty()) {
    return PairedResult(series, RuleOf(series), v1::VERDICT_MEASURED);
  }
  if (series.gates && conditions_.has_base && !base_lacks_it &&
      !ClearedByHistory(series)) {
    return Undecided(series);
  }
  if (series.gates && screened() && !series.alone.empty() &&
      (!base_lacks_it || !series.history.empty())) {
    return ScreenedResult(series, job_.against());
  }
  v1::Result result = OneSidedResult(
      series, base_lacks_it ? v1::VERDICT_NEW : v1::VERDICT_MEASURED);
  result.set_base_failed(base_lacks_it &&
                         failures_.Explains(series.label, v1::SIDE_BASE));
  return series.gates && !result.has_candidate() ? Undecided(series) : result;
}

void CandidateComparison::Finish(v1::AttemptOutcome& outcome) const {
  v1::AttemptOutcome own;
  FailureList failures = failures_;
  const std::optional<v1::Failure> fault = same_work_.Fault(/*ended=*/true);
  if (fault) failures.Stop(*fault, /*from_first_launch=*/false);
  failures.AppendTo(
      own, table_.launches(v1::SIDE_BASE) + conditions_.failed_base_tries);
  for (v1::Failure& failure : *own.mutable_failures()) {
    // Every variant sees the same failures of the base, so list them once.
    const bool base = failure.side() == v1::SIDE_BASE;
    const auto same = [&](const v1::Failure& listed) {
      return listed.SerializeAsString() == failure.SerializeAsString();
    };
    if (!base) failure.set_variant(variant_);
    if (!base || variant_.empty() ||
        std::ranges::none_of(outcome.failures(), same)) {
      *outcome.add_failures() = std::move(failure);
    }
  }
  for (const std::string& warning : same_work_.Warnings()) {
    outcome.add_warnings(
        variant_.empty() ? warning : absl::StrCat(variant_, ": ", warning));
  }
  // Report no timings if the sides did different work, if the benchmark skipped
  // itself, or if it failed without giving its answer.
  if (fault || SkippedAll() ||
      (same_work_.lacks_answer() && !own.failures().empty()))
    return;
  for (const Series& series : table_.series()) {
    if (series.failed || !series.on_candidate) continue;
    v1::Result result = ResultOf(series);
    result.set_variant(variant_);
    // A result without values is kept only to say that it is unsafe.
    if (result.has_candidate() || result.unsafe()) {
      *outcome.add_results() = std::move(result);
    }
  }
}

}  // namespace samerig::judge
