#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace samerig::launcher {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  // As ps shows it.
  char state = 0;
  // The CPU time of the children that it has waited for.
  int64_t children_ticks = 0;
};

// All that /proc shows.
std::vector<Process> ListProcesses();

// Picks `root` and its descendants out of `all`, each after its parent.
std::vector<Process> TreeOf(pid_t root,
                            const std::vector<Process>& all = ListProcesses());

}  // namespace samerig::launcher
