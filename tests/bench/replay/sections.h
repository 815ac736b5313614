// The parts of the replay. Each prints its figures, and returns whether they
// meet their targets. All are seeded, so two runs differ only in the CPU time
// that they print.
#pragma once

#include "tests/bench/replay/recordings.h"

namespace samerig::replay {

// False alarms, power and launches, over this many suites.
bool ReplaySuites(const Noise& noise, int suites);

// The machine time of a night under the scripts, in pairs, and screened.
bool ReplayNight(const std::vector<Command>& commands, const Noise& noise,
                 int nights);

// How well and how fast steps are found in this many histories.
bool ReplayChangePoints(const Noise& noise, int histories);

}  // namespace samerig::replay
