// Lets a job choose among the tiles of the Intel cards that it was given.
#pragma once

#include <optional>
#include <string>

namespace samerig::devices {

// The value for the selector `name`, which the job set to `wanted` and the
// agent to `granted`. In a job's ZE_AFFINITY_MASK its own cards count from 0,
// so "0.1" with "3" gives "3.1". Nothing for any other variable, or for a mask
// that names a card which the job does not have.
std::optional<std::string> NarrowSelector(const std::string& name,
                                          const std::string& wanted,
                                          const std::string& granted);

}  // namespace samerig::devices
