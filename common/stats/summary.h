// Figures that sum up many values. Every value must be finite.
#pragma once

#include <optional>
#include <span>

#include "samerig/v1/result.pb.h"

namespace samerig::stats {

// 0 if there are no values.
double Median(std::span<const double> values);

// A robust standard deviation of values in time order, as a fraction of their
// level: 1.05 times the median absolute step between the logs of neighbours, so
// that drift, steps and outliers hardly count. Where a value is not positive,
// steps are taken relative to the median size. 0 for fewer than two values.
double RobustNoise(std::span<const double> values);

// The geometric mean of the changes of the gating results, turned so that above
// 0 is worse. None if no gating result has a change above -100%.
std::optional<double> SummaryChange(std::span<const v1::Result* const> results);

}  // namespace samerig::stats
