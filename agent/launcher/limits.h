// The resource limits of jobs, which do not depend on the shell or the unit
// that started the agent, as far as its hard limits allow.
#pragma once

#include <string>

namespace samerig::launcher {

// Applies the job limits to this process, for its children to inherit.
bool TakeJobLimits();

// Lists the limits that this process's hard limits keep below what jobs should
// get, as in `open files 4096, locked memory 8388608`.
std::string DescribeLowLimits();

}  // namespace samerig::launcher
