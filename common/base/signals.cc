#include "common/base/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "common/base/status.h"

namespace samerig {

Signals::Signals(int exit_with_fd) : exit_with_fd_(exit_with_fd) {
  signal(SIGPIPE, SIG_IGN);
  // A write past a file size limit then fails as on a full disk.
  signal(SIGXFSZ, SIG_IGN);
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  signals_ = Fd(signalfd(-1, &set, SFD_CLOEXEC));
  SAMERIG_CHECK(signals_.valid());
}

Signals::Event Signals::Wait(absl::Duration timeout) {
  // A closed pipe reports POLLHUP even though it is not in `events`.
  pollfd sources[] = {{.fd = signals_.get(), .events = POLLIN},
                      {.fd = exit_with_fd_, .events = POLLRDHUP}};
  if (poll(sources, 2, static_cast<int>(absl::ToInt64Milliseconds(timeout))) <=
      0) {
    return Event::kTimeout;
  }
  signalfd_siginfo info{};
  const bool hang_up = sources[1].revents == 0 &&
                       read(signals_.get(), &info, sizeof info) > 0 &&
                       info.ssi_signo == SIGHUP;
  return hang_up ? Event::kHangUp : Event::kStop;
}

void Signals::Fail(const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  failure_.Update(reason);
  kill(getpid(), SIGTERM);
}

absl::Status Signals::failure() {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace samerig
