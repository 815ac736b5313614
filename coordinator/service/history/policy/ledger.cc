#include "coordinator/service/history/policy/ledger.h"

#include <algorithm>

#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/policy/replay.h"

namespace samerig::history {
namespace {

using v1::Regression;

bool ShareABatch(const Regression& a, const Regression& b) {
  return std::ranges::find_first_of(a.batches(), b.batches()) !=
         a.batches().end();
}

// Replaces `known` with `found`, keeping its id and times. `known` may be new
// and empty.
void Update(Regression found, int64_t now_ms, Regression& known) {
  found.set_id(known.id());
  found.set_opened_ms(known.opened_ms() != 0 ? known.opened_ms() : now_ms);
  if (found.state() != Regression::STATE_OPEN) {
    found.set_closed_ms(known.state() == found.state() ? known.closed_ms()
                                                       : now_ms);
  }
  known = std::move(found);
}

}  // namespace

Ledger Review(std::vector<Finding> findings, std::vector<Regression> known,
              const std::string& why_gone, int64_t now_ms) {
  Ledger ledger = Replay(std::move(findings), known);
  std::vector<bool> matched(known.size());
  for (Regression& found : ledger.regressions) {
    const bool accepted = found.state() == Regression::STATE_ACCEPTED;
    size_t i = 0;
    const auto matches = [&] {
      if (accepted) return known[i].id() == found.id();
      return !matched[i] && known[i].state() != Regression::STATE_ACCEPTED &&
             ShareABatch(known[i], found);
    };
    while (i < known.size() && !matches()) ++i;
    if (i == known.size()) {
      known.emplace_back();
      matched.push_back(true);
    }
    matched[i] = true;
    if (accepted) {
      // A late run may still narrow an accepted regression's range of commits.
      *known[i].mutable_good() = found.good();
      *known[i].mutable_bad() = found.bad();
    } else {
      Update(std::move(found), now_ms, known[i]);
    }
  }
  for (size_t i = 0; i < known.size(); ++i) {
    if (matched[i] || known[i].state() == Regression::STATE_ACCEPTED) continue;
    if (known[i].state() == Regression::STATE_OPEN) {
      known[i].set_state(Regression::STATE_FIXED);
      known[i].set_closed_ms(now_ms);
      known[i].set_reason(why_gone);
    }
    known[i].clear_fixed();
  }
  ledger.regressions = std::move(known);
  return ledger;
}

bool ChangesNothing(const Finding& finding, const v1::Source& baseline) {
  const v1::Verdict verdict = finding.result.verdict();
  if (finding.missing || verdict == v1::VERDICT_REGRESSED) return false;
  // A build that is not stored cannot become a baseline.
  if (finding.run.build().tree().empty()) return !finding.stand_in;
  return !baseline.tree().empty() && verdict != v1::VERDICT_IMPROVED &&
         verdict != v1::VERDICT_NEW &&
         (!finding.held || SameBuild(finding.base, baseline));
}

const v1::Source* BaselineAt(std::span<const v1::BaselineMove> moves,
                             const v1::CommitPlace& place) {
  const v1::Source* baseline = nullptr;
  for (const v1::BaselineMove& move : moves) {
    // An inherited run is positioned by when it ran, which may be later than a
    // newer commit's own time. So it applies to every commit submitted after
    // it.
    const bool inherited = move.cause() == v1::BaselineMove::CAUSE_UPGRADE &&
                           place.first_batch() > move.batch();
    // An improvement applies only to later commits. Another run of the same
    // commit, perhaps with another workload, would be compared with itself.
    const auto order = ComparePlaces(move.place(), place);
    const bool improved = move.cause() == v1::BaselineMove::CAUSE_IMPROVED;
    if (inherited || order < 0 || (order == 0 && !improved)) {
      baseline = move.build().tree().empty() ? nullptr : &move.build();
    }
  }
  return baseline;
}

bool HoldsBack(const Regression& regression, const v1::CommitPlace& place) {
  if (ComparePlaces(place, regression.bad().place()) < 0) return false;
  return regression.state() == Regression::STATE_OPEN ||
         (regression.state() == Regression::STATE_FIXED &&
          regression.has_fixed() &&
          ComparePlaces(place, regression.fixed().place()) < 0);
}

}  // namespace samerig::history
