#include "agent/launcher/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "agent/launcher/pause.h"
#include "agent/launcher/processes.h"
#include "agent/launcher/service.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {
namespace {

// How long the rest of a launch's processes get to end after its program: a
// moment, or a little longer while one is at work or waits for a core.
constexpr int64_t kGraceNs = 20 * kNsPerMs;
constexpr int64_t kBusyGraceNs = 100 * kNsPerMs;

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Shared with the child, which runs in our memory until it calls exec.
struct Child {
  const Launch& launch;
  const Identity& job;
  std::vector<char*> argv;
  int64_t start_ns = 0;
  int error = 0;
};

int StartChild(void* argument) {
  Child& child = *static_cast<Child*>(argument);
  const auto [uid, gid] = child.job;
  sigset_t none;
  sigemptyset(&none);
  const int network = child.launch.network;
  if ((network < 0 || setns(network, CLONE_NEWNET) == 0) &&
      setpgid(0, 0) == 0 && dup2(child.launch.out, STDOUT_FILENO) >= 0 &&
      dup2(child.launch.err, STDERR_FILENO) >= 0 &&
      setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0 &&
      chdir(child.launch.folder.c_str()) == 0 &&
      sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    // The clock starts here, so that none of the above is measured.
    child.start_ns = NowNs();
    execvp(child.argv[0], child.argv.data());
  }
  child.error = errno;
  _exit(127);
}

// Waits for a child, and adds what it used to `usage`. It never reaps a
// service's holder (see StartService).
pid_t Reap(int flags, int& status, Usage& usage) {
  rusage used{};
  const pid_t pid = wait4(-1, &status, flags, &used);
  for (const timeval& time : {used.ru_utime, used.ru_stime}) {
    usage.cpu_us += time.tv_sec * 1'000'000 + time.tv_usec;
  }
  usage.peak_kib = std::max<int64_t>(usage.peak_kib, used.ru_maxrss);
  return pid;
}

// This process's children, except the holders of services.
std::vector<Process> Children() {
  std::vector<Process> children = ListProcesses();
  std::erase_if(children, [self = getpid()](const Process& process) {
    return process.parent != self || IsServiceHolder(process.pid);
  });
  return children;
}

// The children of a killed process are reparented to us, and the next call
// kills them.
void KillChildren() {
  if (getpid() == 1 && !HasServices()) {
    // Every other process of this pid namespace.
    kill(-1, SIGKILL);
    return;
  }
  for (const Process& child : Children()) {
    kill(-child.pid, SIGKILL);
    kill(child.pid, SIGKILL);
  }
}

int Signals() {
  static const int descriptor = [] {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGCONT);
    return Check(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                 "wait for signals");
  }();
  return descriptor;
}

// Takes the pending signals, and says whether SIGCONT was one.
bool WasContinued() {
  std::array<signalfd_siginfo, 4> taken{};
  return read(Signals(), taken.data(), sizeof(taken)) > 0 &&
         std::ranges::any_of(taken, [](const signalfd_siginfo& signal) {
           return signal.ssi_signo == SIGCONT;
         });
}

// Waits for the processes of one launch, and fills in how it ended.
class Waiter {
 public:
  Waiter(Ending& ending, LiveOverlays& overlays)
      : ending_(ending), overlays_(overlays) {}

  // Returns when the program and its stragglers have ended, or must be killed.
  // The result is the time that the launch counts until.
  int64_t Await(pid_t program, int64_t deadline_ns) {
    while (!program_ended_) {
      const bool told_to_kill = !Sleep(program, deadline_ns);
      if (program_ended_) break;
      ending_.timed_out = now_ns_ >= deadline_ns;
      if (ending_.timed_out || told_to_kill) {
        ending_.wait_status = W_EXITCODE(0, SIGKILL);
        return now_ns_;
      }
      overlays_.KeepUpToDate();
    }
    const int64_t program_end_ns = last_end_ns_;
    int64_t until_ns = program_end_ns + kGraceNs;
    while (!all_ended_ && Sleep(0, until_ns)) {
      if (all_ended_ || now_ns_ < until_ns) continue;
      if (!AnyIsBusy()) break;
      ending_.left_working = now_ns_ >= program_end_ns + kBusyGraceNs;
      if (ending_.left_working) break;
      until_ns = now_ns_ + kGraceNs;
    }
    if (!all_ended_)
      ending_.left_running = std::max(1, static_cast<int>(Children().size()));
    return last_end_ns_;
  }

 private:
  static bool AnyIsBusy() {
    std::vector<Process> all = ListProcesses();
    std::erase_if(all,
                  [](const Process& one) { return IsServiceHolder(one.pid); });
    const pid_t self = getpid();
    return std::ranges::any_of(TreeOf(self, all), [&](const Process& one) {
      // A child that has just ended is about to be reaped.
      return one.pid != self && (one.state == 'R' || one.state == 'D' ||
                                 (one.state == 'Z' && one.parent == self));
    });
  }

  // Sleeps for a while, and reaps. False if the agent wants the launch killed.
  bool Sleep(pid_t program, int64_t until_ns) {
    std::array<pollfd, 2> events = {{{Signals(), POLLIN}, {kSocket, POLLIN}}};
    poll(events.data(), events.size(),
         std::clamp<int64_t>((until_ns - NowNs()) / kNsPerMs + 1, 0,
                             PauseWatch::kTickMs));
    // Read the clock first, so that the checks below see any pause that
    // affected the reading.
    now_ns_ = NowNs();
    ending_.paused |= WasContinued();
    ending_.paused |= pauses_.WasPaused();
    int status = 0;
    pid_t ended = 0;
    while ((ended = Reap(WNOHANG, status, ending_.usage)) > 0) {
      last_end_ns_ = now_ns_;
      if (ended != program) continue;
      program_ended_ = true;
      ending_.wait_status = status;
    }
    all_ended_ = ended < 0;
    return events[1].revents == 0;
  }

  Ending& ending_;
  LiveOverlays& overlays_;
  PauseWatch pauses_;
  int64_t now_ns_ = 0;
  int64_t last_end_ns_ = 0;
  bool program_ended_ = false;
  bool all_ended_ = false;
};

}  // namespace

void EndDescendants(Usage& usage) {
  int status = 0;
  for (pid_t pid = 0; (pid = Reap(WNOHANG, status, usage)) >= 0;) {
    if (pid != 0) continue;
    KillChildren();
    Reap(0, status, usage);
  }
}

Started Start(Launch launch, const Identity& job) {
  // execvp keeps a copy of the arguments here when the program is a script.
  alignas(16) static std::array<char, size_t{4} << 20> stack;
  Child child = {launch, job, Pointers(launch.argv)};
  std::vector<char*> env = Pointers(launch.env);
  // execvp searches the PATH of `environ`.
  char** const own_env = std::exchange(environ, env.data());
  const long started = clone(StartChild, stack.data() + stack.size(),
                             CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
  environ = own_env;
  return {.pid = Check(started, "start a process"),
          .error = child.error,
          .at_ns = child.start_ns == 0 ? NowNs() : child.start_ns};
}

Ending Run(Launch launch, const Identity& job, LiveOverlays& overlays) {
  overlays.KeepUpToDate();
  // Discard any pending SIGCONT, since a pause between launches does no harm.
  WasContinued();
  Ending ending;
  Waiter waiter(ending, overlays);
  const int64_t timeout_ns = launch.timeout_ms * kNsPerMs;
  const Started started = Start(std::move(launch), job);
  ending.start_errno = started.error;
  ending.wall_ns =
      waiter.Await(started.pid, started.at_ns + timeout_ns) - started.at_ns;
  EndDescendants(ending.usage);
  return ending;
}

}  // namespace samerig::launcher
