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
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "agent/launcher/wire.h"

namespace samerig::launcher {
namespace {

constexpr int64_t kNsPerMs = 1'000'000;

int64_t NowNs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 * kNsPerMs + now.tv_nsec;
}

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
  if (setpgid(0, 0) == 0 && dup2(child.launch.out, STDOUT_FILENO) >= 0 &&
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

pid_t Reap(int flags, int& status, Usage& usage) {
  rusage used{};
  const pid_t pid = wait4(-1, &status, flags | __WALL, &used);
  for (const timeval& time : {used.ru_utime, used.ru_stime}) {
    usage.cpu_us += time.tv_sec * 1'000'000 + time.tv_usec;
  }
  usage.peak_kib = std::max<int64_t>(usage.peak_kib, used.ru_maxrss);
  return pid;
}

pid_t ParentOf(const std::string& pid) {
  const std::string path = "/proc/" + pid + "/stat";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (read(file.get(), text.data(), text.size() - 1) <= 0) return -1;
  // "PID (NAME) S PARENT", where the name may hold anything.
  const char* name_end = std::strrchr(text.data(), ')');
  return name_end == nullptr ? -1 : std::strtol(name_end + 4, nullptr, 10);
}

// Their children then become ours, and go in the next round.
void KillChildren() {
  const pid_t self = getpid();
  if (self == 1) {
    // Every other process of this pid namespace.
    kill(-1, SIGKILL);
    return;
  }
  for (const Entry& entry : ListFolder("/proc")) {
    const pid_t pid = std::strtol(entry.name.c_str(), nullptr, 10);
    if (pid > 0 && ParentOf(entry.name) == self) {
      kill(-pid, SIGKILL);
      kill(pid, SIGKILL);
    }
  }
}

int ChildSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return Check(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
               "wait for signals");
}

// Sleeps until `pid` has ended, reaping the orphans that end before it. False
// if it has to be killed.
bool Await(pid_t pid, int64_t deadline_ns, Ending& ending) {
  static const int signals = ChildSignals();
  while (true) {
    const int64_t left_ms = (deadline_ns - NowNs()) / kNsPerMs + 1;
    std::array<pollfd, 2> events = {{{signals, POLLIN}, {kSocket, POLLIN}}};
    poll(events.data(), events.size(),
         std::clamp<int64_t>(left_ms, 0, INT_MAX));
    signalfd_siginfo ignored{};
    if (read(signals, &ignored, sizeof(ignored)) > 0) {
      pid_t ended = 0;
      while ((ended = Reap(WNOHANG, ending.wait_status, ending.usage)) > 0) {
        if (ended == pid) return true;
      }
    }
    ending.timed_out = NowNs() >= deadline_ns;
    if (ending.timed_out || events[1].revents != 0) return false;
  }
}

}  // namespace

void EndDescendants(Usage& usage) {
  int status = 0;
  for (pid_t pid = 0; (pid = Reap(WNOHANG, status, usage)) >= 0;) {
    if (pid != 0) continue;
    KillChildren();
    Reap(0, status, usage);
  }
}

Ending Run(Launch launch, const Identity& job) {
  // execvp keeps a copy of the arguments here when the program is a script.
  alignas(16) static std::array<char, size_t{4} << 20> stack;
  Child child = {launch, job, Pointers(launch.argv)};
  std::vector<char*> env = Pointers(launch.env);
  // execvp searches the PATH of `environ`.
  char** const own_env = std::exchange(environ, env.data());
  const long started = clone(StartChild, stack.data() + stack.size(),
                             CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
  environ = own_env;
  const pid_t pid = Check(started, "start a process");

  Ending ending = {.start_errno = child.error};
  if (child.start_ns == 0) child.start_ns = NowNs();
  if (!Await(pid, child.start_ns + launch.timeout_ms * kNsPerMs, ending)) {
    ending.wait_status = W_EXITCODE(0, SIGKILL);
  }
  ending.wall_ns = NowNs() - child.start_ns;
  EndDescendants(ending.usage);
  return ending;
}

}  // namespace samerig::launcher
