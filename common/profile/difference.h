// Compares the sampled stacks of two sides.
#pragma once

#include <string>

#include "common/profile/stacks.h"
#include "samerig/v1/result.pb.h"

namespace samerig::profile {

// Fills the functions, frames, totals and resolution. Each sample counts for
// `resolution` seconds a launch.
v1::Profile CompareStacks(const Stacks& base, const Stacks& candidate,
                          double resolution);

inline double Gain(const v1::Profile::Function& function) {
  return function.candidate() - function.base();
}

// Whether sampling alone would rarely give so large a difference.
bool ExceedsSamplingNoise(const v1::Profile& profile,
                          const v1::Profile::Function& function);

// "+1.2 ms".
std::string GainText(double base, double candidate);

}  // namespace samerig::profile
