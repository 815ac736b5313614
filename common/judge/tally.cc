#include "common/judge/tally.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

#include "common/judge/outcome.h"
#include "common/judge/stakes.h"

namespace samerig::judge {
namespace {

// Why a target's results cannot pass, or "".
std::string WhyTargetCannotPass(const v1::BatchBookkeeping::Target& target) {
  if (!target.measured()) return "measured nothing";
  if (!target.gated()) {
    return "compared nothing: none of its results gates; check `gate` and "
           "--gate against the names that --all shows";
  }
  if (target.two_sided() && !target.compared()) {
    return "compared nothing: its results have no base value and no history";
  }
  if (target.builds_unused() && !target.builds_used()) {
    return "compared nothing: the code that its jobs ran is in neither build; "
           "run the build's own program, as ./app, submit the folder that "
           "holds that code, or give its path with --built-at";
  }
  return "";
}

}  // namespace

void Tally(const v1::BatchSpec& spec, const v1::Job& job, v1::Batch& batch,
           v1::BatchBookkeeping& bookkeeping) {
  v1::BatchBookkeeping::Target& target =
      (*bookkeeping.mutable_targets())[job.spec().target()];
  // A branch's first run has nothing to be screened against, and only starts
  // its history. Any other batch must compare something, or it would always
  // pass.
  const std::string& against = job.spec().against();
  const auto& results = job.outcome().results();
  if (job.spec().has_base() || (!against.empty() && against != spec.branch())) {
    target.set_two_sided(true);
  }
  batch.set_done(batch.done() + 1);
  if (HasFailed(job)) batch.set_failed(batch.failed() + 1);

  // A calibration is meant to run the same code on both sides.
  const bool unused = job.outcome().builds_unused() &&
                      spec.purpose() != v1::BatchSpec::PURPOSE_CALIBRATION;
  for (const v1::Result& result : results) {
    target.set_measured(true);
    if (result.gates()) target.set_gated(true);
    if (WasCompared(result)) {
      target.set_compared(true);
      unused ? target.set_builds_unused(true) : target.set_builds_used(true);
    }
    if (IsUndecided(result)) batch.set_undecided(batch.undecided() + 1);
    const Severity severity = SeverityOf(result, spec.strict());
    if (severity == Severity::kRegressed)
      batch.set_regressed(batch.regressed() + 1);
    if (severity == Severity::kBlocking)
      bookkeeping.set_unsafe(bookkeeping.unsafe() + 1);
  }
}

void Conclude(const v1::BatchSpec& spec,
              const v1::BatchBookkeeping& bookkeeping, v1::Batch& batch) {
  std::set<std::string> names(spec.targets().begin(), spec.targets().end());
  for (const auto& [name, target] : bookkeeping.targets()) names.insert(name);
  // A profiling batch only explains earlier verdicts, so it need compare
  // nothing.
  if (spec.purpose() == v1::BatchSpec::PURPOSE_PROFILE) names.clear();
  for (const std::string& name : names) {
    const auto target = bookkeeping.targets().find(name);
    const std::string shortfall = WhyTargetCannotPass(
        target == bookkeeping.targets().end() ? v1::BatchBookkeeping::Target()
                                              : target->second);
    // A failed job already explains why the target compared nothing.
    const bool explained = batch.failed() > 0 &&
                           target != bookkeeping.targets().end() &&
                           target->second.measured();
    if (!shortfall.empty() && !explained)
      batch.add_reasons(absl::StrCat("target ", name, " ", shortfall));
  }
  JudgeGroups(bookkeeping, batch);

  if (batch.failed() > 0 || !batch.reasons().empty()) {
    batch.set_outcome(v1::OUTCOME_FAILED);
  } else if (batch.regressed() > 0 ||
             std::ranges::any_of(batch.groups(),
                                 &v1::GroupVerdict::regressed)) {
    batch.set_outcome(v1::OUTCOME_REGRESSED);
  } else if (bookkeeping.unsafe() > 0 ||
             (spec.strict() && batch.undecided() > 0)) {
    batch.set_outcome(v1::OUTCOME_INCONCLUSIVE);
  } else {
    batch.set_outcome(v1::OUTCOME_PASSED);
  }
}

}  // namespace samerig::judge
