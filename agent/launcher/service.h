// Programs that outlast launches, one for each view at most.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "agent/launcher/launch.h"
#include "agent/launcher/system.h"

namespace samerig::launcher {

struct ServiceState {
  // The service's program has ended, or one of its orphaned processes has
  // crashed. Its other processes may still run.
  bool ended = false;
  bool crashed = false;
  int start_errno = 0;
  int wait_status = 0;
  // The number of processes, including the holder. At 0 the state is final.
  int64_t processes = 0;
  // The CPU time of all its processes since it started. Exact only after
  // SIGSTOP.
  int64_t cpu_ns = 0;
  // The sum of the peak memory of its living processes.
  int64_t peak_kib = 0;
};

// Starts the program beneath a holder: a child of this process that adopts its
// orphans, so that all of the service is known, and none is taken for a launch.
void StartService(int64_t view, Launch launch, const Identity& job);

// Sends `signal`, which may be 0, to each process of the view's service. For
// SIGSTOP it returns once they have stopped, and for SIGKILL once they are gone
// and the service is forgotten. If the view has no service, the result says
// `ended`.
ServiceState SignalService(int64_t view, int signal);
void EndServices();

bool HasServices();
bool IsServiceHolder(pid_t pid);

}  // namespace samerig::launcher
