#pragma once

#include <array>

namespace samerig {

// The metrics that every launch records, whatever its output says.
inline constexpr std::array kBuiltInMetrics = {"wall_time", "cpu_time",
                                               "peak_memory"};

}  // namespace samerig
