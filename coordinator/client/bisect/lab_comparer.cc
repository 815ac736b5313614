#include "coordinator/client/bisect/lab_comparer.h"

#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <cmath>

#include "common/base/ids.h"
#include "common/base/status.h"
#include "coordinator/client/bisect/likely_reverts.h"
#include "coordinator/client/console/command.h"
#include "coordinator/client/submit/draft.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/display.h"

namespace samerig::cli {
namespace {

bool IsTheLabsFault(const v1::Failure& failure) {
  return failure.kind() == v1::Failure::KIND_LOST ||
         failure.kind() == v1::Failure::KIND_UNSCHEDULABLE;
}

const v1::Result* MostWorsened(const v1::AttemptOutcome& outcome) {
  const auto rank = [](const v1::Result& result) {
    return std::pair(result.verdict() == v1::VERDICT_REGRESSED,
                     report::Worsening(result));
  };
  const v1::Result* worst = nullptr;
  for (const v1::Result& result : outcome.results()) {
    if (result.gates() && result.has_change() &&
        (worst == nullptr || rank(result) > rank(*worst)))
      worst = &result;
  }
  return worst;
}

std::string WhyNoResult(const v1::AttemptOutcome& outcome, uint64_t batch) {
  if (!outcome.failures().empty()) return outcome.failures(0).detail();
  if (std::ranges::any_of(outcome.results(), &v1::Result::gates))
    return "the base has no value above 0 to take a change from";
  return absl::StrCat("no gating result has that label; `samerig report ",
                      BatchName(batch), "` lists the labels for --benchmark");
}

bisect::MeasuredChange MeasuredChangeOf(const v1::Result& result,
                                        uint64_t batch) {
  const auto worse = [&](double change) {
    // A fall to zero has no logarithm.
    const double logarithm = std::log1p(std::max(change, -0.999));
    return result.better() == v1::BETTER_HIGHER ? -logarithm : logarithm;
  };
  const double low = worse(result.has_low() ? result.low() : result.change());
  const double high =
      worse(result.has_high() ? result.high() : result.change());
  return {worse(result.change()), std::min(low, high), std::max(low, high),
          result.verdict() == v1::VERDICT_REGRESSED, batch};
}

}  // namespace

absl::StatusOr<bool> LabComparer::HasBuild(size_t commit) {
  ASSIGN_OR_RETURN(const auto source, builds_.Get(commits_[commit]));
  return source.has_value();
}

absl::StatusOr<std::optional<bisect::MeasuredChange>> LabComparer::Compare(
    size_t base, size_t candidate) {
  ASSIGN_OR_RETURN(const uint64_t batch, Measure(base, candidate));
  ASSIGN_OR_RETURN(const v1::Report fetched, FetchReport(lab_, batch));
  const v1::AttemptOutcome& outcome = fetched.jobs(0).outcome();
  const std::string what =
      absl::StrCat(BatchName(batch), ": ", commits_[candidate].substr(0, 12),
                   " against ", commits_[base].substr(0, 12), ": ");
  const v1::Result* result = MostWorsened(outcome);
  if (result == nullptr) {
    failure_ = what + WhyNoResult(outcome, batch);
    Note(failure_);
    return std::nullopt;
  }
  Note(absl::StrCat(what, report::OneLine(*result), ", ",
                    report::VerdictText(*result)));
  if (followed_.metric().empty()) Follow(*result);
  return MeasuredChangeOf(*result, batch);
}

std::vector<size_t> LabComparer::LikelyReverts(size_t commit) {
  return FindLikelyReverts(commits_, commit);
}

absl::StatusOr<uint64_t> LabComparer::Measure(size_t base, size_t candidate) {
  const std::string key =
      absl::StrCat("batch:", ++comparisons_, ":", base, ":", candidate);
  // Waits for the batch. Aborted: it was cancelled or the lab was at fault, so
  // it says nothing about these commits.
  const auto check = [&](uint64_t batch,
                         OnInterrupt on_interrupt) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Batch ended, Wait(lab_, batch, on_interrupt));
    if (ended.outcome() == v1::OUTCOME_CANCELLED)
      return absl::AbortedError(BatchName(batch) + " was cancelled");
    if (ended.failed() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const v1::Report fetched, FetchReport(lab_, batch));
    for (const v1::Failure& failure : fetched.jobs(0).outcome().failures()) {
      if (IsTheLabsFault(failure))
        return absl::AbortedError(
            absl::StrCat(BatchName(batch), ": ", failure.detail()));
    }
    return absl::OkStatus();
  };
  if (const auto earlier = ParseBatchName(journal_.Find(key).value_or(""));
      earlier.ok()) {
    absl::Status usable = check(*earlier, OnInterrupt::kLeaveRunning);
    if (usable.ok()) return *earlier;
    if (!absl::IsAborted(usable)) return usable;
  }
  v1::BatchSpec spec = spec_;
  ASSIGN_OR_RETURN(const auto base_build, builds_.Get(commits_[base]));
  ASSIGN_OR_RETURN(const auto candidate_build,
                   builds_.Get(commits_[candidate]));
  *spec.mutable_jobs(0)->mutable_base()->mutable_build() = base_build.value();
  *spec.mutable_jobs(0)->mutable_candidate()->mutable_build() =
      candidate_build.value();
  spec.set_commit(commits_[candidate]);
  ASSIGN_OR_RETURN(const v1::SubmitResponse submitted,
                   Submit(lab_, std::move(spec)));
  const uint64_t batch = submitted.batch().id();
  RETURN_IF_ERROR(journal_.Note(key, BatchName(batch)));
  RETURN_IF_ERROR(check(batch, OnInterrupt::kCancel));
  return batch;
}

void LabComparer::Follow(const v1::Result& result) {
  followed_ = result;
  v1::JobSpec& job = *spec_.mutable_jobs(0);
  job.set_gate_labels(
      absl::StrCat("^", RE2::QuoteMeta(result.benchmark()), "$"));
  job.clear_gate();
  job.add_gate(result.metric());
}

}  // namespace samerig::cli
