#pragma once

#include <optional>

#include "common/suite/plan.h"
#include "coordinator/client/console/command.h"

namespace samerig::cli {

// Machine time for comparing two builds, from past runs of the same jobs.
struct Estimate {
  // Jobs with no past run count as the mean of the others.
  double seconds = 0;
  size_t known_jobs = 0;
};

// Returns nothing if no job has run before, or if there is no lab to ask. It
// does not create a local lab, and only prints a note if the lab is
// unreachable.
std::optional<Estimate> EstimateTime(Context& context, const suite::Plan& plan);

}  // namespace samerig::cli
