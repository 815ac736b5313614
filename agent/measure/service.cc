#include "agent/measure/service.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "common/base/clock.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::measure {
namespace {

// The job's log gets the last this many bytes of what the service prints during
// one launch.
constexpr size_t kLoggedBytes = size_t{64} << 10;
constexpr absl::Duration kStopTime = absl::Seconds(10);
constexpr absl::Duration kDyingTime = absl::Seconds(2);

// Sleeps between polls, for longer as the wait goes on. A quick server is then
// noticed at once, and a slow one is not polled too often.
void Rest(absl::Duration waited) {
  absl::SleepFor(
      std::clamp(waited / 5, absl::Milliseconds(2), absl::Milliseconds(250)));
}

}  // namespace

// Drains the service's pipe at all times, so that it never waits to print.
class Service::Output {
 public:
  Output(Fd pipe, const secrets::Redactor& redactor)
      : pipe_(std::move(pipe)),
        redacted_(redactor),
        reader_([this](const std::stop_token& stop) { Follow(stop); }) {}

  // The end of what came since the last call.
  std::string Take() {
    Drain();
    const std::lock_guard lock(mutex_);
    return std::string(std::exchange(unread_, Tail(kLoggedBytes)).bytes());
  }

 private:
  void Follow(const std::stop_token& stop) {
    constexpr int kLookMs = 100;
    while (!stop.stop_requested()) {
      pollfd event = {pipe_.get(), POLLIN, 0};
      if (poll(&event, 1, kLookMs) <= 0) continue;
      const size_t bytes = Drain();
      if ((event.revents & POLLHUP) != 0) return;
      // A server that logs each request must not wake the agent for each.
      if (bytes < kLoggedBytes / 4) absl::SleepFor(absl::Milliseconds(10));
    }
  }

  size_t Drain() {
    constexpr size_t kMostAtOnce = size_t{1} << 20;
    const std::lock_guard lock(mutex_);
    std::array<char, 16384> buffer{};
    size_t total = 0;
    while (total < kMostAtOnce) {
      const ssize_t size = read(pipe_.get(), buffer.data(), buffer.size());
      if (size == 0) unread_.Add(redacted_.Finish());
      if (size <= 0) break;
      unread_.Add(redacted_.Add(absl::string_view(buffer.data(), size)));
      total += size;
    }
    return total;
  }

  const Fd pipe_;
  std::mutex mutex_;
  secrets::Redactor::Stream redacted_;
  Tail unread_{kLoggedBytes};
  std::jthread reader_;
};

Service::Service(isolation::View& view, JobLog& log, Plan plan)
    : view_(view), log_(log), plan_(std::move(plan)), tail_(kTailBytes) {}

Service::~Service() { Kill().IgnoreError(); }

absl::StatusOr<Process> Service::Start(
    absl::FunctionRef<absl::StatusOr<Process>(absl::Duration)> probe) {
  log_.Note(absl::StrCat(plan_.side, ", service: ", plan_.shown));
  ASSIGN_OR_RETURN(Fd pipe, view_.StartService(plan_.launch));
  output_ = std::make_unique<Output>(std::move(pipe), log_.redactor());
  const absl::Duration timeout = plan_.launch.timeout;
  absl::Duration start = ReadClock().steady;
  std::string last_try = "timed out";
  for (absl::Duration waited; waited < timeout;
       waited = ReadClock().steady - start) {
    ASSIGN_OR_RETURN(const Process tried, probe(timeout - waited));
    if (tried.ending.out_of_disk) return Fail(*tried.failure);
    // Check that the service is alive, since another program may have answered
    // on its port.
    ASSIGN_OR_RETURN(isolation::ServiceState state, view_.SignalService(0));
    state.ending.out_of_memory |= tried.ending.out_of_memory;
    if (state.ended) return Died(state, "before it was ready");
    CopyLog();
    if (!tried.failure) return Process();
    if (tried.ending.paused) start = ReadClock().steady;
    if (!tried.ending.timed_out) {
      last_try = tried.failure->detail();
      if (!tried.tail.empty())
        absl::StrAppend(&last_try, " and printed ", Quote(tried.tail));
    }
    RETURN_IF_ERROR(log_.FlushIfDue());
    Rest(waited);
  }
  return Fail(MakeFailure(
      v1::Failure::KIND_TIMEOUT,
      absl::StrCat(
          "the service was not ready after ", HumanDuration(timeout),
          ": `ready` ", last_try,
          "; check it, or raise `timeout` if the service needs longer")));
}

absl::Status Service::Thaw() { return view_.SignalService(SIGCONT).status(); }

absl::Status Service::BeginLaunch() {
  ASSIGN_OR_RETURN(const isolation::ServiceState state,
                   view_.SignalService(SIGSTOP));
  cpu_seconds_before_ = state.ending.cpu_seconds;
  return Thaw();
}

absl::Status Service::EndLaunch(Process& launch) {
  if (launch.failure) RETURN_IF_ERROR(AwaitDeath(launch));
  ASSIGN_OR_RETURN(isolation::ServiceState state, view_.SignalService(SIGSTOP));
  CopyLog();
  isolation::Ending& ending = launch.ending;
  if (state.ended) {
    state.ending.out_of_memory |= ending.out_of_memory;
    state.ending.out_of_disk = ending.out_of_disk;
    ASSIGN_OR_RETURN(Process death, Died(state, "while it was in use"));
    launch.failure = std::move(death.failure);
    launch.tail = std::move(death.tail);
    return absl::OkStatus();
  }
  ending.cpu_seconds +=
      std::max(state.ending.cpu_seconds - cpu_seconds_before_, 0.0);
  // The cgroup's total cannot be used, since it includes the other side's
  // service.
  ending.peak_bytes = ending.largest_bytes + state.ending.peak_bytes;
  ending.total_memory = false;
  return absl::OkStatus();
}

// A client learns of a crash a moment before the server's shell does.
absl::Status Service::AwaitDeath(Process& launch) {
  const absl::Duration start = ReadClock().steady;
  for (absl::Duration waited; waited < kDyingTime;
       waited = ReadClock().steady - start) {
    ASSIGN_OR_RETURN(const isolation::ServiceState state,
                     view_.SignalService(0));
    launch.ending.out_of_memory |= state.ending.out_of_memory;
    if (state.ended) break;
    Rest(waited);
  }
  return absl::OkStatus();
}

absl::StatusOr<Process> Service::Stop() {
  if (!running()) return Process();
  ASSIGN_OR_RETURN(isolation::ServiceState state, view_.SignalService(0));
  if (state.ended) return Died(state, "before it was told to");
  RETURN_IF_ERROR(view_.SignalService(SIGTERM).status());
  ASSIGN_OR_RETURN(state, view_.SignalService(SIGCONT));
  const absl::Duration patience = std::min(plan_.launch.timeout, kStopTime);
  const absl::Duration start = ReadClock().steady;
  for (absl::Duration waited; state.processes > 0;) {
    if (waited > patience) {
      return Fail(MakeFailure(
          v1::Failure::KIND_TIMEOUT,
          absl::StrCat(
              "the service was still running ", HumanDuration(patience),
              " after SIGTERM, and was killed; have it exit on that signal")));
    }
    Rest(waited);
    waited = ReadClock().steady - start;
    ASSIGN_OR_RETURN(state, view_.SignalService(0));
  }
  if (state.crashed) return Died(state, "badly on SIGTERM");
  RETURN_IF_ERROR(Kill());
  return Process();
}

absl::StatusOr<Process> Service::Died(const isolation::ServiceState& state,
                                      absl::string_view when) {
  v1::Failure failure =
      Explain(state.ending, plan_.launch, plan_.options)
          .value_or(MakeFailure(
              v1::Failure::KIND_EXIT,
              "exited with code 0; it must stay in the foreground"));
  failure.set_detail(
      absl::StrCat("the service ended ", when, ": ", failure.detail()));
  return Fail(std::move(failure));
}

absl::StatusOr<Process> Service::Fail(v1::Failure failure) {
  RETURN_IF_ERROR(Kill());
  failure.set_command(plan_.shown);
  Process process;
  process.tail = LastLines(tail_.bytes());
  process.failure = std::move(failure);
  return process;
}

absl::Status Service::Kill() {
  if (!running()) return absl::OkStatus();
  absl::Status status = view_.SignalService(SIGKILL).status();
  CopyLog();
  output_.reset();
  return status;
}

void Service::CopyLog() {
  const std::string bytes = output_->Take();
  if (bytes.empty()) return;
  log_.Note(absl::StrCat(plan_.side, ", the service printed:"));
  log_.Add(bytes);
  tail_.Add(bytes);
}

}  // namespace samerig::measure
