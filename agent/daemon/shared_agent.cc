#include "agent/daemon/shared_agent.h"

#include "common/base/clock.h"

namespace samerig::agentd {

std::optional<v1::SessionRequest> SharedAgent::AwaitRequest(
    const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::optional<v1::SessionRequest> request;
  absl::Duration due;
  const auto woken = [&] {
    request = agent_.NextRequest(ReadClock().steady);
    return request || agent_.heartbeat_due() != due;
  };
  while (!request && !stop.stop_requested()) {
    due = agent_.heartbeat_due();
    changed_.wait_for(
        lock, stop, absl::ToChronoNanoseconds(due - ReadClock().steady), woken);
  }
  return request;
}

void SharedAgent::AwaitIdle(absl::Duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, absl::ToChronoNanoseconds(limit),
                    [&] { return agent_.idle(); });
}

absl::Duration SharedAgent::IdleTime() {
  const std::scoped_lock lock(mutex_);
  NoteWork();
  return idle_since_ ? ReadClock().steady - *idle_since_ : absl::ZeroDuration();
}

void SharedAgent::NoteWork() {
  if (!agent_.idle()) {
    idle_since_.reset();
  } else if (!idle_since_) {
    idle_since_ = ReadClock().steady;
  }
}

bool Pause(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(
      lock, stop, absl::ToChronoNanoseconds(duration), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace samerig::agentd
