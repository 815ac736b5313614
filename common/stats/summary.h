// Figures that sum up many values. Every value must be finite.
#pragma once

#include <span>

namespace samerig::stats {

// Views a list that does not convert to a span, such as a repeated proto field.
template <typename List>
std::span<const double> Span(const List& list) {
  return {list.data(), static_cast<size_t>(list.size())};
}

// Each is 0 if there are no values.
double Median(std::span<const double> values);
double Mean(std::span<const double> values);

// A robust standard deviation of values in time order, as a fraction of their
// level: 1.05 times the median absolute step between the logs of neighbours, so
// that drift, steps and outliers hardly count. Where a value is not positive,
// steps are taken relative to the median size. 0 for fewer than two values.
double RobustNoise(std::span<const double> values);

}  // namespace samerig::stats
