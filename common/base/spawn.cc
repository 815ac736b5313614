#include "common/base/spawn.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](std::string& word) { return word.data(); });
  return pointers;
}

#if __GLIBC_PREREQ(2, 34)

void CloseFrom(int first, posix_spawn_file_actions_t& actions) {
  posix_spawn_file_actions_addclosefrom_np(&actions, first);
}

void EnterFolder(SpawnOptions& options, posix_spawn_file_actions_t& actions) {
  posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());
}

#else  // The archive is built for glibc 2.28, which has neither action.

void CloseFrom(int first, posix_spawn_file_actions_t& actions) {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    int fd = 0;
    if (absl::SimpleAtoi(entry.path().filename().native(), &fd) &&
        fd >= first && fcntl(fd, F_GETFD) == 0) {
      posix_spawn_file_actions_addclose(&actions, fd);
    }
  }
}

void EnterFolder(SpawnOptions& options, posix_spawn_file_actions_t&) {
  options.argv.insert(
      options.argv.begin(),
      {"/bin/sh", "-c", R"(cd -P -- "$0" >/dev/null && exec "$@")",
       options.folder});
}

#endif

}  // namespace

absl::StatusOr<pid_t> Spawn(SpawnOptions options) {
  const std::string program = options.argv.at(0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };

  int theirs = 0;
  for (const int ours : options.descriptors) {
    if (ours == kNullDevice) {
      posix_spawn_file_actions_addopen(&actions, theirs, "/dev/null", O_RDWR,
                                       0);
    } else if (ours == theirs) {
      // Before glibc 2.29, copying a descriptor to itself keeps O_CLOEXEC.
      const int spare = std::ranges::max(options.descriptors) + 1;
      if (fcntl(ours, F_GETFD) == FD_CLOEXEC) {
        posix_spawn_file_actions_adddup2(&actions, ours, spare);
        posix_spawn_file_actions_adddup2(&actions, spare, theirs);
        posix_spawn_file_actions_addclose(&actions, spare);
      }
    } else {
      posix_spawn_file_actions_adddup2(&actions, ours, theirs);
    }
    ++theirs;
  }
  if (!options.keep_inherited) CloseFrom(theirs, actions);
  if (!options.folder.empty()) EnterFolder(options, actions);

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // A child in our session keeps ignoring what we ignore, as under nohup,
  // except for SIGPIPE.
  sigaddset(&signals, SIGPIPE);
  if (options.own_session) sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                               (options.own_session ? POSIX_SPAWN_SETSID : 0));

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, options.argv[0].c_str(), &actions, &attributes,
                   Pointers(options.argv).data(),
                   options.env ? Pointers(*options.env).data() : environ);
  if (error == 0) return pid;
  return absl::ErrnoToStatus(error, "cannot start " + Printable(program));
}

absl::StatusOr<int> AwaitChild(pid_t pid, const std::function<void()>& tick) {
  int status = 0;
  absl::Duration pause = absl::Microseconds(200);
  while (true) {
    const pid_t ended = waitpid(pid, &status, WNOHANG);
    if (ended == pid) break;
    if (ended < 0) return ErrnoError("cannot wait for a child process");
    tick();
    absl::SleepFor(pause);
    pause = std::min(pause * 1.2, absl::Milliseconds(20));
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

absl::StatusOr<Fd> MemoryFile(absl::string_view content) {
  Fd file(memfd_create("samerig", MFD_CLOEXEC));
  if (!file.valid()) return ErrnoError("cannot make a file in memory");
  RETURN_IF_ERROR(WriteAll(file.get(), content));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

absl::StatusOr<std::string> ReadMemoryFile(const Fd& file) {
  std::string content(lseek(file.get(), 0, SEEK_END), '\0');
  lseek(file.get(), 0, SEEK_SET);
  RETURN_IF_ERROR(
      ReadUpTo(file.get(), content.data(), content.size()).status());
  return content;
}

}  // namespace samerig
