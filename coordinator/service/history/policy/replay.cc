#include "coordinator/service/history/policy/replay.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "common/judge/regressions.h"
#include "coordinator/service/history/policy/commits.h"
#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/policy/timeline.h"

namespace samerig::history {
namespace {

using Move = v1::BaselineMove;

double ChangeOf(double loss, v1::Better better) {
  return std::expm1(better == v1::BETTER_HIGHER ? -loss : loss);
}

class Replayer {
 public:
  Replayer(std::vector<Finding> findings, std::span<const v1::Regression> known)
      : findings_(BuildTimeline(std::move(findings))) {
    for (const v1::Regression& regression : known) {
      if (regression.state() == v1::Regression::STATE_ACCEPTED) {
        accepted_.push_back(&regression);
      }
    }
    std::ranges::sort(accepted_, [](const auto* a, const auto* b) {
      return Earlier(AcceptedRun(*b), AcceptedRun(*a));
    });
  }

  Ledger Run() {
    for (const Finding& finding : findings_) {
      while (!accepted_.empty() && !finding.inherited &&
             Earlier(AcceptedRun(*accepted_.back()), finding.run)) {
        AcceptNext();
      }
      Take(finding);
      if (!finding.missing) builds_.insert(BuildIdentity(finding.run.build()));
    }
    while (!accepted_.empty()) AcceptNext();
    return std::move(ledger_);
  }

 private:
  struct Baseline {
    v1::Source build;
    bool stored = false;
    // The baseline's measured value, if known, and the conditions of that
    // measurement.
    std::optional<double> level;
    int64_t conditions = 0;
  };
  struct Open {
    // The finding that confirmed the regression. Null while the result is only
    // missing.
    const Finding* first = nullptr;
    const Finding* latest = nullptr;
    // The loss from the regression's base to the newest run that was tested.
    double loss = 0;
    // The baseline when it opened.
    v1::Source baseline;
  };

  static const v1::BranchBuild& AcceptedRun(const v1::Regression& regression) {
    return regression.missing() ? regression.latest() : regression.confirmed();
  }

  // The open regression, which is always the last one.
  v1::Regression& regression() { return ledger_.regressions.back(); }

  Move& MoveTo(Baseline baseline, Move::Cause cause, const Finding& finding) {
    Move& move = ledger_.moves.emplace_back();
    move.set_cause(cause);
    *move.mutable_build() = baseline.build;
    if (baseline_) *move.mutable_former() = baseline_->build;
    move.set_batch(finding.run.batch());
    *move.mutable_place() = finding.run.place();
    move.set_time_ms(finding.time_ms);
    move.set_better(finding.result.better());
    baselines_.insert(BuildIdentity(baseline.build));
    baseline_ = std::move(baseline);
    return move;
  }

  static Baseline OwnBuild(const Finding& finding) {
    return {finding.run.build(), finding.stored, ValueOf(finding),
            finding.conditions};
  }
  static Baseline ItsBase(const Finding& finding) {
    Baseline base = {.build = finding.base,
                     .stored = finding.base_stored,
                     .conditions = finding.conditions};
    if (finding.result.has_base()) base.level = finding.result.base().median();
    return base;
  }

  bool AgainstBaseline(const Finding& finding) const {
    return baseline_ && SameBuild(finding.base, baseline_->build);
  }

  // The baseline's value, if it was measured under the finding's conditions.
  std::optional<double> LevelFor(const Finding& finding) const {
    if (!baseline_ || baseline_->conditions != finding.conditions)
      return std::nullopt;
    return baseline_->level;
  }

  // Whether a new regression's base must become the baseline. The present
  // baseline may be slower than that base, and passing against it would then
  // not show a fix.
  bool NeedsItsBase(const Finding& finding) const {
    if (!finding.base_stored ||
        baselines_.contains(BuildIdentity(finding.base))) {
      return false;
    }
    const v1::Result& result = finding.result;
    const std::optional<double> level = LevelFor(finding);
    return !level || !baseline_->stored ||
           LossFrom(result.base().median(), *level, result.better()) >
               std::log1p(result.margin());
  }

  void Take(const Finding& finding) {
    if (finding.missing) return TakeMissing(finding);
    if (open_ && regression().missing()) {
      regression().set_missing(false);
      if (open_->first == nullptr) Fix(finding);
    }
    result_expected_ = true;
    if (finding.inherited) return TakeInherited(finding);
    if (finding.stand_in && !finding.first_of_label && baseline_ &&
        !AgainstBaseline(finding)) {
      MoveTo(ItsBase(finding), Move::CAUSE_CANNOT_RUN, finding);
    }
    if (finding.result.verdict() == v1::VERDICT_REGRESSED) {
      return TakeRegressed(finding);
    }
    if (RegressedUnderOtherConditions(findings_, finding)) return;
    if (open_ && ShowsFixed(finding)) Fix(finding);
    MoveIfDue(finding);
  }

  void TakeInherited(const Finding& finding) {
    if (finding.run.build().tree().empty()) return;
    ledger_.moves.clear();
    baselines_.clear();
    baseline_.reset();
    MoveTo(OwnBuild(finding), Move::CAUSE_UPGRADE, finding);
  }

  void TakeMissing(const Finding& finding) {
    if (!result_expected_) return;
    if (!open_) {
      Begin(finding, finding);
      open_.emplace();
    }
    regression().set_missing(true);
    regression().add_batches(finding.run.batch());
    *regression().mutable_latest() = finding.run;
  }

  void TakeRegressed(const Finding& finding) {
    if (!AgainstBaseline(finding) &&
        accepted_bases_.contains(BuildIdentity(finding.base))) {
      return;
    }
    const double loss = judge::LossOf(finding.result);
    if (!open_) {
      Begin(finding, FirstWithSlowdown(findings_, finding, settled_));
      open_ = {&finding, &finding, loss};
      if (NeedsItsBase(finding)) {
        MoveTo(ItsBase(finding),
               baseline_ ? Move::CAUSE_GIVEN : Move::CAUSE_UNSPECIFIED,
               finding);
      }
      if (baseline_) open_->baseline = baseline_->build;
    } else if (AgainstGood(finding)) {
      open_->loss = loss;
    } else if (!SamePlace(finding, *open_->latest)) {
      open_->loss += loss;
    }
    open_->latest = &finding;
    regression().add_batches(finding.run.batch());
    *regression().mutable_latest() = finding.run;
    if (std::isfinite(open_->loss)) {
      regression().set_latest_change(
          ChangeOf(open_->loss, finding.result.better()));
    }
  }

  void Begin(const Finding& finding, const Finding& bad) {
    v1::Regression& opened = ledger_.regressions.emplace_back();
    const v1::Result& result = finding.result;
    opened.set_state(v1::Regression::STATE_OPEN);
    opened.set_unit(result.unit());
    opened.set_better(result.better());
    if (result.has_change()) opened.set_change(result.change());
    if (result.has_low()) opened.set_low(result.low());
    if (result.has_high()) opened.set_high(result.high());
    opened.set_batch(finding.run.batch());
    opened.set_job(finding.job);
    opened.set_machine(finding.machine);
    *opened.mutable_base() = finding.base;
    *opened.mutable_confirmed() = finding.run;
    *opened.mutable_bad() = bad.run;
    const Finding* good = LastBefore(findings_, bad);
    if (good != nullptr && !OnlyBaseIsGood(*good, finding)) {
      *opened.mutable_good() = good->run;
    } else {
      *opened.mutable_good()->mutable_build() = finding.base;
    }
  }

  // Whether the base, and not the previous run, is the last known good build:
  // the previous run was no better than this one, and the base is not among the
  // branch's runs.
  bool OnlyBaseIsGood(const Finding& before, const Finding& finding) const {
    return !finding.missing && !SameBuild(before.run.build(), finding.base) &&
           (SameBuild(before.run.build(), finding.run.build()) ||
            before.result.verdict() == v1::VERDICT_REGRESSED) &&
           !builds_.contains(BuildIdentity(finding.base));
  }

  // Whether the finding's base is the open regression's base or equivalent to
  // it: a build of the same commit, or one from outside the branch that
  // measures the same.
  bool AgainstGood(const Finding& finding) const {
    const Finding& first = *open_->first;
    if (SameBuild(finding.base, first.base) ||
        SameBuild(finding.base, open_->baseline) ||
        SameCommit(finding.base.commit(), first.base.commit())) {
      return true;
    }
    return !finding.held && finding.conditions == first.conditions &&
           finding.result.has_base() &&
           !builds_.contains(BuildIdentity(finding.base)) &&
           LossFrom(first.result.base().median(),
                    finding.result.base().median(), finding.result.better()) <
               std::min(std::log1p(first.result.margin()),
                        judge::LossOf(first.result) / 2);
  }

  bool ShowsFixed(const Finding& finding) {
    const Finding& latest = *open_->latest;
    const bool unnamed = finding.run.build().commit().empty();
    const bool same_code =
        SamePlace(finding, latest) ||
        (unnamed && SameBuild(finding.run.build(), latest.run.build()));
    if (same_code) return false;
    const double loss = judge::LossOf(open_->first->result);
    if (AgainstGood(finding)) return judge::RulesOut(finding.result, loss);
    // A baseline that has moved since the regression opened may have it too.
    if (GainOverBaseline(finding) &&
        SameBuild(baseline_->build, open_->baseline)) {
      return true;
    }
    if (finding.result.verdict() != v1::VERDICT_IMPROVED) return false;
    open_->loss += judge::LossOf(finding.result);
    open_->latest = &finding;
    return open_->loss <=
           std::min(std::log1p(finding.result.margin()), loss / 2);
  }

  void Fix(const Finding& finding) {
    regression().set_state(v1::Regression::STATE_FIXED);
    *regression().mutable_fixed() = finding.run;
    open_.reset();
    settled_ = &finding;
  }

  void MoveIfDue(const Finding& finding) {
    const v1::Result& result = finding.result;
    const v1::Verdict verdict = result.verdict();
    if (finding.run.build().tree().empty() || verdict == v1::VERDICT_SUSPECT) {
      return;
    }
    if (!baseline_) {
      // If the first run had a base, that base is the branch's first baseline.
      const bool from_base =
          finding.held && finding.base_stored && verdict != v1::VERDICT_NEW;
      if (verdict != v1::VERDICT_IMPROVED) {
        MoveTo(from_base ? ItsBase(finding) : OwnBuild(finding),
               Move::CAUSE_UNSPECIFIED, finding);
        return;
      }
    }
    if (verdict == v1::VERDICT_IMPROVED &&
        (!baseline_ || AgainstBaseline(finding))) {
      Move& move = MoveTo(OwnBuild(finding), Move::CAUSE_IMPROVED, finding);
      if (result.has_change()) move.set_change(result.change());
      *move.mutable_former() = finding.base;
    } else if (finding.held && !finding.first_of_label &&
               (finding.base.tree().empty() ? !baseline_->stored
                                            : verdict == v1::VERDICT_NEW)) {
      MoveTo(OwnBuild(finding), Move::CAUSE_CANNOT_RUN, finding);
    } else if (const std::optional<double> change = GainOverBaseline(finding);
               change && !open_) {
      MoveTo(OwnBuild(finding), Move::CAUSE_IMPROVED, finding)
          .set_change(*change);
    }
  }

  // Returns the improvement over the baseline's recorded value, if it exceeds
  // the margin. This covers runs that had another base: those that ended out of
  // order, and those that improved on a base of their own.
  std::optional<double> GainOverBaseline(const Finding& finding) const {
    const v1::Result& result = finding.result;
    const std::optional<double> level = LevelFor(finding);
    if (!level || AgainstBaseline(finding) ||
        SameBuild(finding.run.build(), baseline_->build) ||
        (!finding.held && result.verdict() != v1::VERDICT_IMPROVED) ||
        LossFrom(*level, ValueOf(finding), result.better()) >=
            -std::log1p(result.margin())) {
      return std::nullopt;
    }
    return ValueOf(finding) / *level - 1;
  }

  void AcceptNext() {
    const v1::Regression& accepted = *accepted_.back();
    accepted_.pop_back();
    const Finding at = {.run = AcceptedRun(accepted),
                        .time_ms = accepted.closed_ms()};
    const auto own =
        std::ranges::find_if(findings_, [&](const Finding& finding) {
          return finding.run.batch() == at.run.batch();
        });
    const Finding* run = own == findings_.end() ? nullptr : &*own;
    if (open_) {
      regression().set_id(accepted.id());
      regression().set_state(v1::Regression::STATE_ACCEPTED);
      open_.reset();
    }
    if (run != nullptr) settled_ = run;
    accepted_bases_.insert(baselines_.begin(), baselines_.end());
    accepted_bases_.insert(BuildIdentity(accepted.base()));
    if (accepted.missing()) {
      MoveTo({}, Move::CAUSE_ACCEPTED, at);
      baseline_.reset();
      result_expected_ = false;
      return;
    }
    Move& move =
        MoveTo(run != nullptr ? OwnBuild(*run) : Baseline{at.run.build(), true},
               Move::CAUSE_ACCEPTED, at);
    *move.mutable_place() = accepted.bad().place();
  }

  const std::vector<Finding> findings_;
  // The accepted regressions that are still to be replayed, with the next one
  // last.
  std::vector<const v1::Regression*> accepted_;
  Ledger ledger_;

  std::optional<Baseline> baseline_;
  std::optional<Open> open_;
  // The branch has given the result, and no one has accepted that it is
  // missing.
  bool result_expected_ = false;
  // The run at which the last regression closed.
  const Finding* settled_ = nullptr;
  // BuildIdentity values of: the builds of the runs so far, those that were
  // baselines, and those against which a slowdown was accepted.
  std::set<std::string> builds_;
  std::set<std::string> baselines_;
  std::set<std::string> accepted_bases_;
};

}  // namespace

Ledger Replay(std::vector<Finding> findings,
              std::span<const v1::Regression> known) {
  return Replayer(std::move(findings), known).Run();
}

}  // namespace samerig::history
