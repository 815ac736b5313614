// Output comes through pipes, since a job that opens /dev/stdout would empty a
// file. The agent drains them, on its own cores and outside the job's limits.
#include <absl/strings/str_cat.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <mutex>

#include "agent/isolation/view.h"
#include "common/base/clock.h"
#include "common/base/status.h"

namespace samerig::isolation {
namespace {

using launcher::Message;
using launcher::Verb;

constexpr int kPipeBytes = 1 << 20;
// After reading less than kTrickleBytes, the agent ignores the pipes for a
// short rest, so that a program that prints line by line does not wake it for
// each line. A burst of output could block the program for that long, so a rest
// grows only to a hundredth of the launch's time so far.
constexpr size_t kTrickleBytes = size_t{16} << 10;
constexpr absl::Duration kShortestRest = absl::Milliseconds(10);
constexpr absl::Duration kLongestRest = absl::Milliseconds(50);
constexpr absl::Duration kFlushDelay = absl::Seconds(1);
// If a sleep of at most kLongestSleep lasts beyond kOverslept, the agent was
// frozen. That delays a launch only if its pipe filled up, which takes at least
// kSmallestPipeBytes of output.
constexpr absl::Duration kLongestSleep = absl::Milliseconds(200);
constexpr absl::Duration kOverslept = absl::Milliseconds(600);
constexpr size_t kSmallestPipeBytes = size_t{60} << 10;
// How long a killed launch may take to die.
constexpr absl::Duration kGrace = absl::Seconds(15);

sigset_t OnlyContinue() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCONT);
  return signals;
}

// How often the agent has been continued after a stop. The signal is pending
// before any thread runs again, whereas a handler could run too late.
int Continuations() {
  static std::mutex mutex;
  static int count = 0;
  const std::lock_guard lock(mutex);
  const sigset_t signals = OnlyContinue();
  const timespec no_wait{};
  if (sigtimedwait(&signals, nullptr, &no_wait) == SIGCONT) ++count;
  return count;
}

struct Pipe {
  Fd ours;
  Fd theirs;
};

absl::StatusOr<Pipe> MakePipe(const std::optional<User>& user) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return ErrnoError("cannot make a pipe");
  }
  Pipe pipe = {Fd(ends[0]), Fd(ends[1])};
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);
  // Only a pipe's owner may reopen it, as a job does through /dev/stdout.
  if (user && fchown(ends[1], user->uid, user->gid) != 0) {
    return ErrnoError("cannot give a pipe to the job's user");
  }
  return pipe;
}

// Follows the memory of all of a launch's processes. The kernel's own peak
// counts the page cache, so this samples, less often as the launch goes on.
class MemoryWatch {
 public:
  MemoryWatch(Launcher& launcher, bool closely)
      : launcher_(launcher),
        closely_(closely),
        before_(launcher.ReadMemory()) {}

  // Samples if it is time to, and returns how long until the next.
  absl::Duration Look(absl::Duration elapsed) {
    if (!before_) return absl::InfiniteDuration();
    if (elapsed >= next_) {
      if (next_ > absl::ZeroDuration()) {
        most_ = std::max(most_, launcher_.ReadMemory().value_or(0));
      }
      next_ =
          elapsed + (closely_ ? std::clamp(elapsed / 100, absl::Milliseconds(2),
                                           absl::Milliseconds(20))
                              : std::clamp(elapsed / 8, absl::Milliseconds(10),
                                           absl::Milliseconds(200)));
    }
    return next_ - elapsed;
  }

  void AddTo(Ending& ending) const {
    ending.total_memory = before_.has_value();
    ending.peak_bytes = std::max(ending.largest_bytes,
                                 most_ - std::min(most_, before_.value_or(0)));
  }

 private:
  Launcher& launcher_;
  bool closely_;
  // What the cgroup held already, such as the other side's /dev/shm.
  std::optional<uint64_t> before_;
  uint64_t most_ = 0;
  absl::Duration next_;
};

// Carries one launch's output to its listener.
class Relay {
 public:
  Relay(Launcher& launcher, Listener& listener, Fd out, Fd err, int continued)
      : launcher_(launcher),
        listener_(listener),
        pipes_{std::move(out), std::move(err)},
        continued_(continued) {}

  // False if the launcher has not answered `patience` from now, or kGrace after
  // it was told to kill the launch.
  bool UntilAnswer(absl::Duration patience, MemoryWatch& memory,
                   DiskWatch& disk) {
    const absl::Duration start = ReadClock().steady;
    absl::Duration now = start;
    give_up_ = now + patience;
    absl::Duration flush = now + kFlushDelay;
    for (bool resting = false; now < give_up_ || ExtendIfStopped(now);) {
      const absl::Duration rest =
          std::clamp((now - start) / 100, kShortestRest, kLongestRest);
      const absl::Duration due =
          resting ? rest : std::min(flush, give_up_) - now;
      const absl::Duration until_look = disk.Look();
      if (disk.excess()) Kill();
      const bool answered = Sleep(
          std::min({due, memory.Look(now - start), until_look, kLongestSleep}),
          !resting);
      const bool overslept = ReadClock().steady - now > kOverslept;
      const size_t bytes = Drain(0) + Drain(1);
      held_up_ |= overslept && bytes >= kSmallestPipeBytes;
      if (answered) return true;
      now = ReadClock().steady;
      resting = bytes > 0 && bytes < kTrickleBytes;
      if (bytes > 0) flush = std::min(flush, now + kFlushDelay);
      if (now >= flush) {
        flush = absl::InfiniteDuration();
        if (!listener_.Flush()) Kill();
      }
      if (interrupted_) give_up_ = std::min(give_up_, now + kGrace);
    }
    return false;
  }

  // Whether the launch had to wait for the agent to take its output.
  bool held_up() const { return held_up_; }

 private:
  // Extends the deadline if the agent or the launcher was stopped, since that
  // time is not the launch's fault. Returns whether it did.
  bool ExtendIfStopped(absl::Duration now) {
    const int continued = Continuations();
    const bool was_stopped = std::exchange(continued_, continued) != continued;
    if (interrupted_ || (!was_stopped && !launcher_.IsStopped())) return false;
    give_up_ = now + kGrace;
    return true;
  }

  bool Sleep(absl::Duration longest, bool for_output) {
    std::array<pollfd, 4> events = {
        {{launcher_.socket(), POLLIN},
         {interrupted_ ? -1 : launcher_.interrupted(), POLLIN},
         {pipes_[0].get(), POLLIN},
         {pipes_[1].get(), POLLIN}}};
    poll(events.data(), for_output ? 4 : 2,
         std::clamp<int64_t>(absl::ToInt64Milliseconds(
                                 absl::Ceil(longest, absl::Milliseconds(1))),
                             1, INT_MAX));
    interrupted_ |= events[1].revents != 0;
    return events[0].revents != 0;
  }

  // Reads at least what the pipe held when the call began, but stops eventually
  // if the program keeps writing.
  size_t Drain(size_t stream) {
    std::array<char, 65536> buffer;
    size_t total = 0;
    while (pipes_[stream].valid() && total < kPipeBytes) {
      const ssize_t size =
          read(pipes_[stream].get(), buffer.data(), buffer.size());
      if (size == 0) pipes_[stream] = Fd();
      if (size <= 0) break;
      total += size;
      if (!listener_.OnOutput(stream == 1,
                              absl::string_view(buffer.data(), size))) {
        Kill();
      }
    }
    return total;
  }

  void Kill() {
    if (std::exchange(killed_, true)) return;
    launcher_.Send(Message().Add(Verb::kKill)).IgnoreError();
    give_up_ = std::min(give_up_, ReadClock().steady + kGrace);
  }

  Launcher& launcher_;
  Listener& listener_;
  std::array<Fd, 2> pipes_;
  absl::Duration give_up_;
  // Continuations(), when last looked at.
  int continued_;
  bool held_up_ = false;
  bool killed_ = false;
  bool interrupted_ = false;
};

Ending ReadEnding(Message& answer) {
  return {.start_errno = static_cast<int>(answer.TakeNumber()),
          .wait_status = static_cast<int>(answer.TakeNumber()),
          .timed_out = answer.TakeNumber() != 0,
          .left_running = static_cast<int>(answer.TakeNumber()),
          .left_working = answer.TakeNumber() != 0,
          .paused = answer.TakeNumber() != 0,
          .wall_seconds = answer.TakeNumber() / 1e9,
          .cpu_seconds = answer.TakeNumber() / 1e6,
          .largest_bytes = static_cast<uint64_t>(answer.TakeNumber()) * 1024};
}

}  // namespace

void NoticeStops() {
  const sigset_t signals = OnlyContinue();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

Message View::Request(Verb verb, const Launch& launch) const {
  std::vector<std::string> env;
  env.reserve(launch.env.size());
  for (const auto& [name, value] : launch.env) {
    env.push_back(absl::StrCat(name, "=", value));
  }
  Message request = Request(verb, launch.folder);
  request.Add(absl::ToInt64Milliseconds(launch.timeout));
  request.AddList(launch.argv).AddList(env);
  return request;
}

absl::StatusOr<Fd> View::StartService(const Launch& launch) {
  ASSIGN_OR_RETURN(Pipe out, MakePipe(isolation_setup_.user));
  Message request = Request(Verb::kStartService, launch);
  request.descriptors() = {out.theirs.get(), out.theirs.get()};
  RETURN_IF_ERROR(launcher_.Call(request).status());
  return std::move(out.ours);
}

absl::StatusOr<ServiceState> View::SignalService(int signal) {
  ASSIGN_OR_RETURN(
      Message answer,
      launcher_.Call(
          Message().Add(Verb::kSignalService).Add(number_).Add(signal)));
  ServiceState state = {.ended = answer.TakeNumber() != 0,
                        .crashed = answer.TakeNumber() != 0};
  state.ending.start_errno = static_cast<int>(answer.TakeNumber());
  state.ending.wait_status = static_cast<int>(answer.TakeNumber());
  state.processes = static_cast<int>(answer.TakeNumber());
  state.ending.cpu_seconds = answer.TakeNumber() / 1e9;
  state.ending.peak_bytes = static_cast<uint64_t>(answer.TakeNumber()) * 1024;
  if (state.ended)
    state.ending.out_of_memory = launcher_.TakeLimitCounts().memory_kills > 0;
  return state;
}

absl::StatusOr<Ending> View::Run(const Launch& launch, Listener& listener) {
  ASSIGN_OR_RETURN(Pipe out, MakePipe(isolation_setup_.user));
  ASSIGN_OR_RETURN(Pipe err, MakePipe(isolation_setup_.user));
  Message request = Request(Verb::kLaunch, launch);
  request.descriptors() = {out.theirs.get(), err.theirs.get()};
  MemoryWatch memory(launcher_, launch.memory_gates);
  const int continued = Continuations();
  RETURN_IF_ERROR(launcher_.Send(request));

  const absl::Duration start = ReadClock().steady;
  Relay relay(launcher_, listener, std::move(out.ours), std::move(err.ours),
              continued);
  const bool answered =
      relay.UntilAnswer(launch.timeout + kGrace, memory, disk_);
  absl::StatusOr<Message> answer = launcher_.Receive(absl::ZeroDuration());
  Ending ending = answer.ok() ? ReadEnding(*answer) : Ending();
  // A process that is stuck in a driver cannot be killed.
  ending.timed_out |= !answered && ReadClock().steady - start > launch.timeout;
  const LimitCounts enforced = launcher_.TakeLimitCounts();
  ending.out_of_processes = enforced.refused_forks > 0;
  // Where no cgroup enforces it, the limit still decides the result.
  const uint64_t limit = limits_.memory_bytes;
  const bool unenforced =
      limit != 0 && (limit < kLeastMemoryLimit ||
                     !isolation_setup_.cgroups.contains("memory"));
  ending.out_of_memory =
      enforced.memory_kills > 0 || (unenforced && ending.largest_bytes > limit);
  memory.AddTo(ending);
  ending.paused |= Continuations() != continued || relay.held_up();
  disk_.CheckAfterLaunch();
  ending.out_of_disk = disk_.excess();
  const bool failed = ending.wait_status != 0 || ending.start_errno != 0;
  if (failed && !ending.out_of_disk && disk_.RanOut()) {
    return absl::ResourceExhaustedError(
        "the machine's disk filled up during a launch, and not with the job's "
        "files");
  }
  // A timeout or an out-of-memory kill can cost us the launcher's answer, and
  // is still the job's failure.
  if (!answer.ok() && !ending.timed_out && !ending.out_of_memory) {
    return answer.status();
  }
  return ending;
}

}  // namespace samerig::isolation
