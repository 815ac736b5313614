#include "agent/devices/prober.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/clock.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>

#include "agent/devices/protocol/channel.h"
#include "agent/devices/selectors.h"
#include "common/base/install.h"
#include "common/base/quantity.h"
#include "common/base/spawn.h"
#include "common/base/status.h"

namespace samerig::devices {
namespace {

// A child that is stuck in the kernel outlives SIGKILL, so none is waited for.
class KilledProbes {
 public:
  void Add(pid_t pid, wire::Backend backend) {
    const std::lock_guard lock(mutex_);
    killed_[pid] = backend;
  }
  // Reaps those that have died, and counts the rest.
  int Lingering(wire::Backend backend) {
    const std::lock_guard lock(mutex_);
    std::erase_if(killed_, [](const auto& entry) {
      return waitpid(entry.first, nullptr, WNOHANG) != 0;
    });
    return std::ranges::count_if(
        killed_, [&](const auto& entry) { return entry.second == backend; });
  }

 private:
  std::mutex mutex_;
  std::map<pid_t, wire::Backend> killed_;
};

KilledProbes& TheKilledProbes() {
  static auto* const killed = new KilledProbes;
  return *killed;
}

// The agent's environment, changed so that the probe sees every GPU, in the
// same order as jobs do.
std::vector<std::string> ProbeEnvironment(const std::string& hierarchy) {
  Variables pinned = PinnedOrder();
  if (!hierarchy.empty()) pinned[kIntelHierarchy] = hierarchy;
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, strcspn(*entry, "="));
    if (!pinned.contains(name) && !IsSelector(name) &&
        name != kIntelHierarchy) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : pinned) {
    entries.push_back(absl::StrCat(name, "=", value));
  }
  return entries;
}

std::string LibraryOf(const Options& options, wire::Backend backend) {
  if (backend == wire::BACKEND_NVML) return options.nvml_library;
  if (backend == wire::BACKEND_LEVEL_ZERO) return options.level_zero_library;
  return options.opencl_library;
}

}  // namespace

std::string BackendName(wire::Backend backend) {
  constexpr const char* kNames[] = {"hwloc", "NVML", "Level Zero", "OpenCL"};
  return kNames[backend];
}

absl::Status Prober::Start() {
  constexpr int kMostLingering = 16;
  if (TheKilledProbes().Lingering(backend_) >= kMostLingering) {
    return absl::UnavailableError(
        absl::StrFormat("%d earlier %s probes are stuck in the kernel; reboot",
                        kMostLingering, BackendName(backend_)));
  }
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError("cannot make a socket for the device probe");
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  static_assert(kProbeSocket == 3);
  // The probe gets its own session, so that Ctrl-C does not kill it and look
  // like a crash of the driver.
  ASSIGN_OR_RETURN(
      child_,
      Spawn({.argv = {InstallPrefix() / "libexec/samerig/samerig-probe"},
             .env = ProbeEnvironment(hierarchy_),
             .descriptors = {kNullDevice, kNullDevice, 2, theirs.get()},
             .own_session = true}));
  socket_ = std::move(ours);
  return absl::OkStatus();
}

void Prober::Stop() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  // The probe's end of the socket closes as it dies, which usually takes about
  // a millisecond.
  wire::Response ignored;
  const bool dying = absl::IsUnavailable(
      Receive(socket_.get(), absl::Milliseconds(200), ignored));
  socket_ = Fd();
  TheKilledProbes().Add(std::exchange(child_, 0), backend_);
  for (int tries = 0;
       TheKilledProbes().Lingering(backend_) > 0 && dying && tries < 5;
       ++tries) {
    absl::SleepFor(absl::Milliseconds(1));
  }
}

absl::StatusOr<wire::Response> Prober::Ask(wire::Request::Verb verb,
                                           const std::string& target,
                                           wire::Request request) {
  if (child_ == 0) RETURN_IF_ERROR(Start());
  // The probe deadline is meant for GPU drivers. Reading the topology gets
  // longer, so that the agent can start on a loaded machine.
  const absl::Duration deadline =
      backend_ == wire::BACKEND_HOST
          ? std::max(options_.probe_deadline, absl::Seconds(30))
          : options_.probe_deadline;
  request.set_verb(verb);
  request.set_target(target);
  request.set_backend(backend_);
  request.set_root(options_.root);
  request.set_library(LibraryOf(options_, backend_));
  if (!options_.state_folder.empty()) {
    request.set_hang_folder(options_.state_folder / "hangs");
  }
  request.set_alarm_seconds(absl::ToInt64Seconds(deadline) + 2);

  wire::Response response;
  absl::Status status = Send(socket_.get(), request);
  if (status.ok()) status = Receive(socket_.get(), deadline, response);
  if (!status.ok()) {
    Stop();
    return absl::UnavailableError(
        absl::IsDeadlineExceeded(status)
            ? absl::StrCat(BackendName(backend_), " gave no answer within ",
                           HumanDuration(deadline))
            : absl::StrCat("the ", BackendName(backend_), " probe crashed"));
  }
  if (!response.error().empty())
    return absl::UnavailableError(response.error());
  return response;
}

}  // namespace samerig::devices
