// What a branch's regressions mean for a result, and for a batch.
#pragma once

#include <cstdint>

#include "samerig/v1/batch.pb.h"
#include "samerig/v1/result.pb.h"

namespace samerig::judge {

// The position, among an attempt's baselines, of the branch's previous build.
// That build replaces a baseline that fails or lacks a result. Its entry is
// empty if there is no such build, or if no result needed it.
inline constexpr uint32_t kFallbackBaseline = 1;

// The build that a result of `job` was judged against. Empty if none.
const v1::Source& BaseOf(const v1::Job& job, const v1::Result& result);

// A change as a log ratio, signed so that above 0 is worse. The losses of
// successive changes can be added.
double Loss(double change, v1::Better better);

// Where the change is undefined, as from a base of 0, a verdict of regressed or
// improved is an infinite loss or gain.
double LossOf(const v1::Result& result);

// Whether the result rules out a slowdown of `loss`. Its own change must also
// be nearer to 0 than to `loss`, so that noise rarely clears a small
// regression.
bool RulesOut(const v1::Result& result, double loss);

// Whether the result is one of those that made a group of `batch` regress,
// though it is too small a slowdown to be flagged by itself.
bool RegressedWithItsGroup(const v1::Batch& batch, const v1::JobSpec& job,
                           const v1::Result& result);

// Records the number of `open` regressions on an ended batch's branch. If there
// are any, a passed or inconclusive batch becomes regressed.
void ApplyOpenRegressions(uint32_t open, v1::Batch& batch);

}  // namespace samerig::judge
