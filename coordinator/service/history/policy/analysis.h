// Finds steps, marks and summary figures in a series' points. docs/history.md
// defines steps and marks. No I/O.
#pragma once

#include "samerig/v1/history.pb.h"

namespace samerig::history {

// Fills in `marks`, from `points`.
void FindMarks(v1::Series& series);

// Fills in `changes` and their causes, from `points` and `marks`.
void FindChanges(v1::Series& series);

// Drops the points before `first`, which served only to find steps and marks.
void Crop(v1::Series& series, int first);

// Fills in `median`, `spread` and a note on gaps, from `points`.
void Summarize(v1::Series& series);

}  // namespace samerig::history
