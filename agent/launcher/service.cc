#include "agent/launcher/service.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>
#include <set>

#include "agent/launcher/pause.h"
#include "agent/launcher/processes.h"

namespace samerig::launcher {
namespace {

// How long Freeze waits. A process that has not stopped by then is waiting for
// a core, so it disturbs nothing.
constexpr int64_t kFreezeNs = 2000 * kNsPerMs;

struct Service {
  pid_t holder = 0;
  // The holder writes an End here, for the program and for each crash.
  Descriptor news;
  ServiceState state;
};

struct Pipe {
  explicit Pipe(int flags) {
    std::array<int, 2> ends{};
    Check(pipe2(ends.data(), O_CLOEXEC | flags), "make a pipe");
    out = Descriptor(ends[0]);
    in = Descriptor(ends[1]);
  }
  Descriptor out;
  Descriptor in;
};

struct End {
  int start_errno;
  int wait_status;
};

std::map<int64_t, Service>& Services() {
  static std::map<int64_t, Service> services;
  return services;
}

bool Crashed(int wait_status) {
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS ||
         signal == SIGILL || signal == SIGFPE;
}

[[noreturn]] void Hold(Launch launch, const Identity& job, int news) {
  Started started;
  try {
    Check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    started = Start(std::move(launch), job);
  } catch (const Error& error) {
    started.error = error.number;
  }
  // The holder must keep neither the agent's socket nor a view's namespaces
  // open.
  dup2(news, STDOUT_FILENO);
  closefrom(STDERR_FILENO);
  End end = {started.error, 0};
  const auto tell = [&] { return write(STDOUT_FILENO, &end, sizeof(end)); };
  if (started.pid == 0) tell();
  for (pid_t pid = 0; (pid = wait(&end.wait_status)) > 0;) {
    if (pid == started.pid || Crashed(end.wait_status)) tell();
  }
  _exit(0);
}

// Stops the service's processes. Parents stop first and are continued last, so
// that none sees its child as stopped.
std::vector<Process> Freeze(pid_t holder) {
  const int64_t deadline_ns = NowNs() + kFreezeNs;
  std::set<pid_t> told = {holder};
  while (true) {
    std::vector<Process> tree = TreeOf(holder);
    bool moving = false;
    for (const Process& process : tree) {
      const bool is_new = told.insert(process.pid).second;
      if (is_new) kill(process.pid, SIGSTOP);
      moving |= is_new || (process.pid != holder &&
                           (process.state == 'R' || process.state == 'S'));
    }
    if (!moving || NowNs() > deadline_ns) return tree;
    usleep(200);
  }
}

void Measure(const std::vector<Process>& tree, ServiceState& state) {
  // The holder exits last, after it has reported every exit.
  state.processes = tree.empty() || tree[0].state == 'Z' ? 0 : std::ssize(tree);
  state.cpu_ns = 0;
  state.peak_kib = 0;
  for (const Process& process : tree) {
    state.cpu_ns +=
        process.children_ticks * (1000 * kNsPerMs / sysconf(_SC_CLK_TCK));
    if (&process == &tree.front()) continue;
    if (clockid_t clock = 0; clock_getcpuclockid(process.pid, &clock) == 0) {
      state.cpu_ns += NowNs(clock);
    }
    const std::string status =
        ReadStart("/proc/" + std::to_string(process.pid) + "/status", 4096);
    constexpr std::string_view kPeak = "\nVmHWM:";
    if (const size_t at = status.find(kPeak); at != std::string::npos) {
      state.peak_kib += std::strtoll(&status[at + kPeak.size()], nullptr, 10);
    }
  }
}

void ReadNews(Service& service) {
  ServiceState& state = service.state;
  End end{};
  ssize_t size = 0;
  while ((size = read(service.news.get(), &end, sizeof(end))) > 0) {
    if (state.crashed) continue;
    state = {true, Crashed(end.wait_status), end.start_errno, end.wait_status};
  }
  // With no news and no writer, the holder itself was killed.
  if (size == 0 && !state.ended)
    state = {.ended = true, .wait_status = W_EXITCODE(0, SIGKILL)};
}

// Kills the holder. The service's processes are then reparented to us, and are
// killed like those that a launch leaves.
void Kill(int64_t view) {
  const auto entry = Services().extract(view);
  if (!entry) return;
  kill(entry.mapped().holder, SIGKILL);
  waitpid(entry.mapped().holder, nullptr, __WALL);
  Usage ignored;
  EndDescendants(ignored);
}

}  // namespace

void StartService(int64_t view, Launch launch, const Identity& job) {
  Kill(view);
  Pipe news(O_NONBLOCK);
  Pipe starting(0);
  // A child that ends with no signal is hidden from a plain wait, so a launch
  // still knows that it is over when it has no child left to wait for.
  const pid_t holder = Check(syscall(SYS_clone, 0, 0, 0, 0, 0), "fork");
  if (holder == 0) Hold(std::move(launch), job, news.in.get());
  Services()[view] = {.holder = holder, .news = std::move(news.out)};
  // The holder closes its copy once the program is there to be signalled.
  starting.in = Descriptor();
  char none = 0;
  Check(read(starting.out.get(), &none, 1), "wait for a service to start");
}

ServiceState SignalService(int64_t view, int signal) {
  if (signal == SIGKILL) Kill(view);
  const auto found = Services().find(view);
  if (found == Services().end()) return {.ended = true};
  Service& service = found->second;
  const std::vector<Process> tree =
      signal == SIGSTOP ? Freeze(service.holder) : TreeOf(service.holder);
  for (size_t i = tree.size(); signal != SIGSTOP && i > 1; --i) {
    kill(tree[i - 1].pid, signal);
  }
  ReadNews(service);
  Measure(tree, service.state);
  return service.state;
}

void EndServices() {
  while (HasServices()) Kill(Services().begin()->first);
}

bool HasServices() { return !Services().empty(); }

bool IsServiceHolder(pid_t pid) {
  return std::ranges::any_of(
      Services(), [&](const auto& one) { return one.second.holder == pid; });
}

}  // namespace samerig::launcher
