// Whether a series' history can clear the candidate without pairs.
#pragma once

#include <absl/strings/string_view.h>

#include "common/judge/series.h"

namespace samerig::judge {

// Whether only pairs can clear the series, whatever its values: it has an open
// regression, its base has no comparable value, or its history is short.
bool CannotBeScreened(const Series& series);

// Whether the one-sided launches leave a screened series so far from its
// history, or the history is so noisy, that only pairs can clear it.
bool NeedsPairs(const Series& series);

// Whether the series needs pairs, or is so near to needing them that more
// one-sided launches should run first.
bool NeedsMoreLaunches(const Series& series);

// For a gating series that pairs have not settled: `suspect` if it is far worse
// than its history, `unchanged` within the margin of it, else `measured`. It is
// unsafe unless its history rules out a slowdown of `require`.
v1::Result ScreenedResult(const Series& series, absl::string_view branch);

}  // namespace samerig::judge
