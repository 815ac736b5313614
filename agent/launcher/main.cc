// samerig-launcher starts and times a job's processes for an agent. It is two
// processes: the Server, and this keeper, which stays outside the job's cgroups
// and namespaces to clear up however the server or the agent ends.
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "agent/launcher/launch.h"
#include "agent/launcher/limits.h"
#include "agent/launcher/server.h"
#include "agent/launcher/system.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {
namespace {

Settings ReadSettings(Message& start) {
  Settings settings = {.namespaces = start.TakeNumber() != 0,
                       .stage = start.Take(),
                       .job = {.uid = static_cast<uid_t>(start.TakeNumber()),
                               .gid = static_cast<gid_t>(start.TakeNumber())}};
  for (const std::string& group : start.TakeList()) {
    settings.groups.push_back(std::stoul(group));
  }
  settings.cgroup_files = start.TakeList();
  settings.scratch = start.Take();
  return settings;
}

// Sets up the state that launches inherit. All signals are blocked, so that the
// launcher ends only when its socket closes.
void ResetProcess() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  umask(022);
  Check(TakeJobLimits() ? 0 : -1, "set the limits of jobs");
  Check(fcntl(kSocket, F_SETFD, FD_CLOEXEC), "keep the socket from jobs");
  Check(chdir("/"), "enter /");
  Check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
}

// Maps our user to itself and not to root, so that a job loses the user
// namespace's capabilities when it calls exec.
void MapOwnUser(const Identity& self) {
  const auto same = [](unsigned id) {
    return std::to_string(id) + " " + std::to_string(id) + " 1";
  };
  WriteTo("/proc/self/setgroups", "deny");
  WriteTo("/proc/self/uid_map", same(self.uid));
  WriteTo("/proc/self/gid_map", same(self.gid));
}

// Returns only in the keeper.
pid_t ForkServer(const Settings& settings) {
  const Identity self = {geteuid(), getegid()};
  long flags = SIGCHLD;
  if (settings.namespaces) {
    flags |= CLONE_NEWPID | CLONE_NEWNS | (self.uid == 0 ? 0 : CLONE_NEWUSER);
  }
  const pid_t pid = Check(syscall(SYS_clone, flags, 0, 0, 0, 0),
                          settings.namespaces ? "make namespaces" : "fork");
  if (pid != 0) return pid;
  try {
    if ((flags & CLONE_NEWUSER) != 0) MapOwnUser(self);
    Server(settings).Serve();
  } catch (const Error& error) {
    SendError(error);
  }
  _exit(0);
}

void Keep(const Settings& settings) {
  try {
    ResetProcess();
    waitpid(ForkServer(settings), nullptr, 0);
  } catch (const Error& error) {
    SendError(error);
  }
  Usage ignored;
  EndDescendants(ignored);
  // Tell the agent that all processes are gone. The cgroups stay until it
  // closes the socket, so that it can still read their counters.
  shutdown(kSocket, SHUT_WR);
  while (Message::Receive(kSocket)) {
  }
  for (const std::string& file : settings.cgroup_files) {
    rmdir(file.substr(0, file.rfind('/')).c_str());
  }
}

}  // namespace
}  // namespace samerig::launcher

int main() {
  using samerig::launcher::Message;
  std::optional<Message> start = Message::Receive(samerig::launcher::kSocket);
  if (!start) {
    std::fputs("samerig-launcher is started by samerig-agent\n", stderr);
    return 2;
  }
  start->Take();
  samerig::launcher::Keep(samerig::launcher::ReadSettings(*start));
  return 0;
}
