// The server that one side runs beside its launches.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string>

#include "agent/isolation/view.h"
#include "agent/measure/job_log.h"
#include "agent/measure/process.h"

namespace samerig::measure {

// A failure of the service is returned as a failed Process, whose `tail` is the
// end of the service's log, and the service is then gone. An error status is
// the lab's fault. The destructor kills the service, and must run before the
// view ends.
class Service {
 public:
  struct Plan {
    // The launch's timeout limits how long the service may take to get ready.
    isolation::Launch launch;
    ProcessOptions options;
    // The command as a failure shows it, and the side's name.
    std::string shown;
    std::string side;
  };

  Service(isolation::View& view, JobLog& log, Plan plan);
  ~Service();

  bool running() const { return output_ != nullptr; }

  // Returns once `probe`, which is given the time that is left, has succeeded.
  absl::StatusOr<Process> Start(
      absl::FunctionRef<absl::StatusOr<Process>(absl::Duration)> probe);
  absl::Status Thaw();
  // Thaws it, and counts what it uses from now on.
  absl::Status BeginLaunch();
  // Freezes it, and adds what it used to `launch`. Its death replaces any
  // failure of the launch, which it has most likely caused.
  absl::Status EndLaunch(Process& launch);
  // Sends SIGTERM. If the service does not end, it is killed, and that counts
  // as a failure.
  absl::StatusOr<Process> Stop();

 private:
  class Output;

  absl::StatusOr<Process> Died(const isolation::ServiceState& state,
                               absl::string_view when);
  absl::StatusOr<Process> Fail(v1::Failure failure);
  absl::Status AwaitDeath(Process& launch);
  absl::Status Kill();
  void CopyLog();

  isolation::View& view_;
  JobLog& log_;
  const Plan plan_;
  std::unique_ptr<Output> output_;
  Tail tail_;
  double cpu_seconds_before_ = 0;
};

}  // namespace samerig::measure
