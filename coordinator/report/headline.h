// The first line of every report: what the batch showed.
#pragma once

#include <string>

#include "coordinator/report/model.h"

namespace samerig::report {

struct Headline {
  // "Passed".
  std::string outcome;
  // "no slowdown of 4% in 188 results, or of 12% in 2 noisy ones." It holds
  // nothing that a format would have to escape.
  std::string claim;

  std::string Text() const { return outcome + ": " + claim; }
};

Headline HeadlineOf(const Model& model);

// A bound, rounded up: "4%", "0.5%".
std::string RoundedUp(double fraction);

}  // namespace samerig::report
