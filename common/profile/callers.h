#pragma once

#include "common/profile/stacks.h"

namespace samerig::profile {

// perf cannot unwind through the C library in some processes, depending on
// where that happens to be mapped, so the sides would seem to differ in their
// callers. This function divides the samples of each truncated stack among the
// complete stacks that end in the same frames: those of `own`, or else those of
// `other`. It drops the frames that start a process or a thread. No sample
// changes its innermost function.
Stacks CompleteTruncatedStacks(const Stacks& own, const Stacks& other);

}  // namespace samerig::profile
