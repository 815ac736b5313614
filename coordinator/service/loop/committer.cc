#include "coordinator/service/loop/committer.h"

#include "common/base/status.h"

namespace samerig::loop {
namespace {

constexpr int kMaxHardFailures = 10;

}  // namespace

Committer::Committer(Options options)
    : options_(std::move(options)), thread_([this] { Work(); }) {}

void Committer::Commit(Write write, Task done) {
  const std::scoped_lock lock(mutex_);
  SAMERIG_CHECK(!write_);
  write_ = std::move(write);
  done_ = std::move(done);
  wake_.notify_one();
}

void Committer::Work() {
  Write write;
  Task done;
  for (bool last = false; !last;) {
    {
      std::unique_lock lock(mutex_);
      const absl::Duration pause =
          failing_ ? options_.retry_interval : options_.idle_interval;
      wake_.wait_for(lock, absl::ToChronoMicroseconds(pause),
                     [&] { return stopping_ || write_; });
      last = stopping_;
      if (write_) {
        write = std::exchange(write_, nullptr);
        done = std::exchange(done_, nullptr);
      }
    }
    if (last && !write) return;
    const absl::Status status = write ? write() : options_.keep_alive();
    if (!ReportAttempt(status)) return;
    if (status.ok() && write) {
      write = nullptr;
      std::exchange(done, nullptr)();
    }
  }
}

bool Committer::ReportAttempt(const absl::Status& status) {
  const bool transient = status.ok() || absl::IsUnavailable(status) ||
                         absl::IsResourceExhausted(status);
  hard_failures_ = transient ? 0 : hard_failures_ + 1;
  if (absl::IsAborted(status) || hard_failures_ == kMaxHardFailures) {
    options_.on_fatal(status);
    return false;
  }
  if (failing_ || !status.ok()) options_.on_health(status);
  failing_ = !status.ok();
  return true;
}

void Committer::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    wake_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

}  // namespace samerig::loop
