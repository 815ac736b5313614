#include "agent/isolation/launcher.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "common/base/log.h"
#include "common/base/spawn.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::isolation {
namespace {

using launcher::Message;
using launcher::Verb;

// On a working machine, every request except a launch takes less than this.
constexpr absl::Duration kAnswerTime = absl::Minutes(2);
// A killed process that outlasts this is stuck in a driver.
constexpr absl::Duration kEndTime = absl::Seconds(15);

bool Await(int fd, short events, absl::Duration patience) {
  pollfd wanted = {fd, events, 0};
  return TEMP_FAILURE_RETRY(
             poll(&wanted, 1, absl::ToInt64Milliseconds(patience))) > 0;
}

std::filesystem::file_time_type RootChanged() {
  std::error_code ignored;
  return std::filesystem::last_write_time("/", ignored);
}

// The fields of a process's status that follow its name: "", STATE, PARENT...
std::vector<std::string> StatusOf(absl::string_view pid) {
  // "PID (NAME) STATE PARENT", where the name may hold anything.
  const std::string stat =
      ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  return absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ');
}

pid_t ParentOf(pid_t pid) {
  const std::vector<std::string> fields = StatusOf(absl::StrCat(pid));
  pid_t parent = 0;
  return fields.size() > 2 && absl::SimpleAtoi(fields[2], &parent) ? parent : 0;
}

}  // namespace

bool IsBroken(const absl::Status& status) { return absl::IsAborted(status); }

absl::StatusOr<Fd> TakeDescriptor(Message& answer) {
  if (answer.descriptors().empty()) {
    return absl::AbortedError("the agent has too many open files");
  }
  return Fd(answer.descriptors()[0]);
}

Launcher::Launcher(const IsolationSetup& isolation_setup,
                   const std::string& name)
    : cgroup_(isolation_setup.cgroups, name),
      interrupted_(eventfd(0, EFD_CLOEXEC)),
      mounts_(open("/proc/self/mounts", O_RDONLY | O_CLOEXEC)),
      root_changed_(RootChanged()) {}

absl::StatusOr<std::unique_ptr<Launcher>> Launcher::Start(
    const IsolationSetup& isolation_setup, const std::string& name,
    const Limits& limits) {
  std::unique_ptr<Launcher> self(new Launcher(isolation_setup, name));
  RETURN_IF_ERROR(self->cgroup_.Apply(limits));
  self->denied_nodes_ = limits.denied_nodes;
  RETURN_IF_ERROR(self->Spawn(isolation_setup.launcher));

  const std::optional<User>& user = isolation_setup.user;
  Message start;
  start.Add(Verb::kStart)
      .Add(isolation_setup.namespaces)
      .Add(isolation_setup.stage);
  start.Add(user ? int64_t{user->uid} : -1).Add(user ? int64_t{user->gid} : -1);
  start.AddList(user.value_or(User()).groups);
  start.AddList(self->cgroup_.JoinFiles());
  start.Add(isolation_setup.scratch);
  ASSIGN_OR_RETURN(Message answer, self->Call(start));
  self->unsealed_ = answer.Take();
  return self;
}

absl::Status Launcher::Spawn(const Path& program) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot make a socket for the launcher");
  }
  socket_ = Fd(ends[0]);
  const Fd theirs(ends[1]);

  static_assert(launcher::kSocket == 3);
  // In its own session the launcher outlasts a Ctrl-C, and can clean up
  // afterwards.
  ASSIGN_OR_RETURN(pid_,
                   samerig::Spawn({.argv = {program},
                                   .env = std::vector<std::string>(),
                                   .descriptors = {kNullDevice, kNullDevice,
                                                   kNullDevice, theirs.get()},
                                   .own_session = true}));
  return absl::OkStatus();
}

Launcher::~Launcher() {
  if (pid_ < 0) return;
  Interrupt();
  if (Await(socket(), POLLRDHUP, kEndTime)) {
    waitpid(pid_, nullptr, 0);
    return;
  }
  LogWarning("a killed process under launcher %d is stuck in the kernel", pid_);
  std::thread([pid = pid_] { waitpid(pid, nullptr, 0); }).detach();
}

bool Launcher::CanServe(const Limits& limits) {
  // A denied device cannot always be allowed again.
  return !broken_ && !landlocked_ && limits.denied_nodes == denied_nodes_ &&
         !Await(socket(), POLLIN, absl::ZeroDuration()) &&
         !Await(interrupted(), POLLIN, absl::ZeroDuration()) &&
         !Await(mounts_.get(), POLLPRI, absl::ZeroDuration()) &&
         RootChanged() == root_changed_;
}

absl::Status Launcher::BeginJob(const Limits& limits,
                                const std::vector<Path>& overlays) {
  if (std::exchange(prepared_for_, std::nullopt) == limits)
    return absl::OkStatus();
  RETURN_IF_ERROR(cgroup_.Apply(limits));
  Message request;
  request.Add(Verb::kBeginJob).AddList(limits.cpus).AddList(overlays);
  return Call(request).status();
}

absl::Status Launcher::PrepareNextJob(const Limits& limits,
                                      const std::vector<Path>& overlays) {
  RETURN_IF_ERROR(BeginJob(limits, overlays));
  prepared_for_ = limits;
  return absl::OkStatus();
}

absl::Status Launcher::HideWithLandlock(const std::vector<Path>& hidden,
                                        const std::vector<Path>& open) {
  if (landlocked_) return absl::OkStatus();
  RETURN_IF_ERROR(
      Call(Message().Add(Verb::kHideWithLandlock).AddList(hidden).AddList(open))
          .status());
  landlocked_ = true;
  return absl::OkStatus();
}

absl::StatusOr<Message> Launcher::Call(const Message& request) {
  RETURN_IF_ERROR(Send(request));
  return Receive(kAnswerTime);
}

absl::Status Launcher::Send(const Message& request) {
  return !broken_ && request.Send(socket()) ? absl::OkStatus() : Break("ended");
}

absl::StatusOr<Message> Launcher::Receive(absl::Duration patience) {
  if (!Await(socket(), POLLIN, patience)) return Break("does not answer");
  std::optional<Message> answer = Message::Receive(socket());
  if (!answer) return Break("ended");
  const int error = answer->TakeNumber();
  if (error == 0) return *std::move(answer);
  const absl::Status status =
      absl::ErrnoToStatus(error, Printable(answer->Take()));
  return IsBroken(status) ? absl::UnknownError(status.message()) : status;
}

absl::Status Launcher::Break(absl::string_view how) {
  broken_ = true;
  return absl::AbortedError(absl::StrCat("the launcher ", how));
}

void Launcher::Interrupt() {
  shutdown(socket(), SHUT_WR);
  eventfd_write(interrupted(), 1);
}

LimitCounts Launcher::TakeLimitCounts() {
  const LimitCounts before = std::exchange(counts_, cgroup_.ReadCounts());
  const auto since = [](uint64_t now, uint64_t then) {
    return now > then ? now - then : 0;
  };
  return {since(counts_.memory_kills, before.memory_kills),
          since(counts_.refused_forks, before.refused_forks)};
}

bool Launcher::IsStopped() const {
  // `pid_` is only the keeper (see agent/launcher/main.cc). Its child serves
  // the requests, so that is the process to check.
  const std::string children =
      ReadFile(absl::StrCat("/proc/", pid_, "/task/", pid_, "/children"))
          .value_or("");
  const std::vector<std::string> fields =
      StatusOf(children.substr(0, children.find(' ')));
  return fields.size() > 1 && (fields[1] == "T" || fields[1] == "t");
}

std::vector<pid_t> Launcher::Processes() const {
  std::vector<pid_t> found = {pid_};
  for (size_t next = 0; next < found.size(); ++next) {
    std::error_code error;
    for (std::filesystem::directory_iterator
             thread(absl::StrCat("/proc/", found[next], "/task"), error),
         end;
         !error && thread != end; thread.increment(error)) {
      const std::string children =
          ReadFile(thread->path() / "children").value_or("");
      for (const absl::string_view word : absl::StrSplit(children, ' ')) {
        if (pid_t child = 0; absl::SimpleAtoi(word, &child))
          found.push_back(child);
      }
    }
  }
  return found;
}

bool Launcher::Owns(pid_t pid) const {
  while (pid > 1 && pid != pid_) pid = ParentOf(pid);
  return pid == pid_;
}

}  // namespace samerig::isolation
