// What stored results and failures mean for their batch. The coordinator, the
// client and the reports all ask here.
#pragma once

#include <optional>
#include <span>

#include "samerig/v1/batch.pb.h"

namespace samerig::judge {

// 0 passed, 1 regressed, 3 failed, cancelled or still running, 4 inconclusive.
int ExitCode(v1::Outcome outcome);

// It is not allowed.
bool FailsBatch(const v1::Failure& failure);
bool HasFailed(const v1::Job& job);

// It gates, and is inconclusive or suspect.
bool IsUndecided(const v1::Result& result);

// It gates, and was set against a base or against its history.
bool WasCompared(const v1::Result& result);

// How a result bears on its batch, from the gravest.
enum class Severity {
  kRegressed,
  // It keeps the batch from passing: exit 4.
  kBlocking,
  // The rest pass.
  kSuspect,
  kImproved,
  kInconclusive,
  kNew,
  kQuiet,
  kAside,  // It does not gate.
};

// `strict` is the batch's.
Severity SeverityOf(const v1::Result& result, bool strict);

// The largest slowdown that a compared result leaves open. None if one of them
// rules out nothing, or if none was compared.
std::optional<double> RuledOut(std::span<const v1::Result* const> results);

// Turned so that above 0 is worse.
struct MeanChange {
  double change = 0;
  // Absent unless every result has an interval.
  std::optional<double> low;
  std::optional<double> high;
};

// The geometric mean of the gating results' changes, and likewise of each end
// of their intervals. Early stops bias each estimate, so it is no narrower for
// being a mean. None if no gating result has a change above -100%.
std::optional<MeanChange> GeometricMean(
    std::span<const v1::Result* const> results);

}  // namespace samerig::judge
