// A series' baselines and regressions, as a function of what its runs found.
// Runs are taken in commit order, so the answer does not depend on the order in
// which they ended. docs/history.md gives the rules.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "samerig/v1/regression.pb.h"
#include "samerig/v1/result.pb.h"

namespace samerig::history {

// What one run of a branch found for one gating result.
struct Finding {
  v1::BranchBuild run;
  uint64_t job = 0;
  int64_t time_ms = 0;
  std::string machine;
  // The build that the run was judged against. Empty if there was none.
  v1::Source base;
  // Its verdict, change, interval, margin and medians. Empty if `missing`.
  v1::Result result;
  // A ConditionsKey. Values are comparable only where these are equal.
  int64_t conditions = 0;
  // It was judged against the branch's baselines.
  bool held = false;
  // Its base was the branch's previous build, because no baseline could be run.
  bool stand_in = false;
  // The run should have given the result, and did not.
  bool missing = false;
  // It was stored before the lab kept baselines, and opens no regression.
  bool inherited = false;
  // No earlier run gave the result under this label.
  bool first_of_label = false;
  // Whether the lab still has the run's build, and its base.
  bool stored = false;
  bool base_stored = false;
};

// A series' baseline changes and regressions.
struct Ledger {
  // In commit order. The last is the present baseline.
  std::vector<v1::BaselineMove> moves;
  // The `known` regressions in their order, followed by new ones, which have no
  // id yet.
  std::vector<v1::Regression> regressions;
};

// Computes the ledger from `findings`. `known` are the series' regressions so
// far. They keep their ids, and an accepted one stays accepted. One that no run
// confirms any more is closed, with `why_gone` as its reason. The caller fills
// in the series' names.
Ledger Review(std::vector<Finding> findings, std::vector<v1::Regression> known,
              const std::string& why_gone, int64_t now_ms);

// Whether Review would give what it gave before, once `finding` is added as the
// newest run of a series that has this baseline and no open regression.
bool ChangesNothing(const Finding& finding, const v1::Source& baseline);

// The baseline for a run at `place`, or null if it has none.
const v1::Source* BaselineAt(std::span<const v1::BaselineMove> moves,
                             const v1::CommitPlace& place);

// Whether the regression keeps a run of its branch at `place` from passing. A
// fixed one still does, for the commits that have the slowdown.
bool HoldsBack(const v1::Regression& regression, const v1::CommitPlace& place);

}  // namespace samerig::history
