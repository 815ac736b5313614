#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include "agent/devices/job_env.h"
#include "agent/devices/options.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

// Sends requests to one backend, through a samerig-probe child. The child is
// started when needed, and killed with this object or when it hangs. Not
// thread-safe.
class Prober {
 public:
  // `options` must outlive it. `hierarchy` is how Intel's runtime is to show
  // tiles; if empty, as it does by default.
  Prober(const Options& options, wire::Backend backend,
         std::string hierarchy = kComposite)
      : options_(options),
        backend_(backend),
        hierarchy_(std::move(hierarchy)) {}
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;
  ~Prober() { Stop(); }

  // Returns within the probe deadline, whatever the driver does.
  absl::StatusOr<wire::Response> Ask(wire::Request::Verb verb,
                                     const std::string& target = "",
                                     wire::Request request = {});

 private:
  absl::Status Start();
  void Stop();

  const Options& options_;
  const wire::Backend backend_;
  const std::string hierarchy_;
  pid_t child_ = 0;
  Fd socket_;
};

// "NVML", "Level Zero", "OpenCL" or "hwloc".
std::string BackendName(wire::Backend backend);

}  // namespace samerig::devices
