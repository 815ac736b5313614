// What stored results and failures mean for their batch. The coordinator, the
// client and the reports all ask here.
#pragma once

#include <optional>
#include <span>

#include "samerig/v1/batch.pb.h"

namespace samerig::judge {

// 0 passed, 1 regressed, 3 failed, cancelled or still running, 4 inconclusive.
int ExitCode(v1::Outcome outcome);

// True unless the failure is allowed.
bool FailsBatch(const v1::Failure& failure);
bool HasFailed(const v1::Job& job);

// Whether the result gates, and is inconclusive or suspect.
bool IsUndecided(const v1::Result& result);

// Whether the result gates, and was compared with a base or with its history.
bool WasCompared(const v1::Result& result);

// How a result affects its batch, most severe first.
enum class Severity {
  kRegressed,
  // The result keeps the batch from passing: exit 4.
  kBlocking,
  // From here on, the result lets the batch pass.
  kSuspect,
  kImproved,
  kInconclusive,
  kNew,
  kQuiet,      // The result is unchanged, or was only measured.
  kNotGating,  // The result does not gate.
};

// `strict` is BatchSpec.strict, under which undecided results block too.
Severity SeverityOf(const v1::Result& result, bool strict);

// The smallest slowdown that all the compared results rule out. None if one of
// them rules out nothing, or if none was compared.
std::optional<double> RuledOut(std::span<const v1::Result* const> results);

// A mean change over several results, signed so that above 0 is worse.
struct MeanChange {
  double change = 0;
  // Absent unless every result has an interval.
  std::optional<double> low;
  std::optional<double> high;
};

// The geometric mean of the gating results' changes, and likewise of each end
// of their intervals. Early stops bias each estimate, so averaging does not
// narrow the interval. None if no gating result has a change above -100%.
std::optional<MeanChange> GeometricMean(
    std::span<const v1::Result* const> results);

}  // namespace samerig::judge
